/* The definition, on all threads. Each output is two sums in wide integers and a correctly
 * rounded gate. Takes small shapes only. */
#include "kernels/cpu/steps.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/cpu/01_plain",
    .idea = "the definition: every output by itself, in wide integers",
    .plan = fp4_cpu_plan_plain,
    .launch = fp4_cpu_launch_plain,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .kernel = "kernels/cpu/plain.c: define_outputs",
};

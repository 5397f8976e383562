/* The definition, on all threads: each output is summed in wide integers. Takes small shapes only.
 */
#include "kernels/cpu/linear_plain.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/cpu/01_plain",
    .idea = "the definition: every output by itself, in wide integers",
    .plan = fp4_cpu_plan_plain,
    .launch = fp4_cpu_launch_linear_plain,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .kernel = "kernels/cpu/linear_plain.c: define_outputs",
};

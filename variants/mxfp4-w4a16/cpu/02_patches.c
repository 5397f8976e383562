/* The reference's own fast path, on the checkpoint's layout: dot products in f64, in which every
 * product is exact. A proven error settles nearly all roundings, and the definition the rest. */
#include "kernels/cpu/linear_plain.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/cpu/02_patches",
    .idea = "dot products in f64 with a proven error, a patch of C at a time",
    .plan = fp4_cpu_plan_linear_patches,
    .launch = fp4_cpu_launch_linear_patches,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "01_plain",
    .kernel = "reference/linear_patches.c: multiply_patch",
};

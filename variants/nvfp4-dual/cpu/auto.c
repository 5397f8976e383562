/* The last step that this CPU can run, which fp4_gemm takes too, unless a tuning table names
 * another for the shape. */
#include "variants/auto.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/cpu/auto",
    .idea = "the widest instructions that this CPU has, or a tuning table's step",
    .plan = fp4_auto_plan,
    .launch = fp4_auto_launch,
};

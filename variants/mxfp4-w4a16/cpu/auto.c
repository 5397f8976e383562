/* The last step that this CPU can run, unless a tuning table names another for the shape. */
#include "variants/auto.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/cpu/auto",
    .idea = "the widest instructions that this CPU has, or a tuning table's step",
    .plan = fp4_auto_plan,
    .launch = fp4_auto_launch,
};

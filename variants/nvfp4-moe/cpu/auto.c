/* The steps are invariant, since they are exact. */
#include "variants/auto.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-moe/cpu/auto",
    .idea = "the packed step, or a tuning table's",
    .plan = fp4_auto_plan,
    .launch = fp4_auto_launch,
};

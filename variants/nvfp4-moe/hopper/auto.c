/* The step and configuration that the device's tuning table gives for the shape. For other shapes,
 * the step that expects to be fastest. */
#include "variants/auto.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-moe/hopper/auto",
    .idea = "the best step for the shape, from a tuning table or by rule",
    .parameters = {FP4_AUTO_PARAMETERS},
    .plan = fp4_auto_plan,
    .launch = fp4_auto_launch,
};

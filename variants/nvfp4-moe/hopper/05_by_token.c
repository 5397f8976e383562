/* mxfp4-moe/hopper/05_by_token, for NVFP4 weights. */
#include "kernels/hopper/moe/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-moe/hopper/05_by_token",
    .idea = "no sort, and the weighted sum inside the second product: two launches",
    .parameters = {FP4_FIRST_STRIPS, FP4_SECOND_STRIPS, FP4_IN_FLIGHT, FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_moe_by_token,
    .launch = fp4_launch_moe,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "04_unsorted",
    .regime = FP4_FEW_TOKENS,
    .kernel = "kernels/hopper/moe/by_token.cu: multiply_pairs",
    .replay_operands = fp4_replay_moe,
};

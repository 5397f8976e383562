/* mxfp4-moe/hopper/04_unsorted, for NVFP4 weights. */
#include "kernels/hopper/moe/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-moe/hopper/04_unsorted",
    .idea = "for a few tokens, each block sorts for itself",
    .parameters = {FP4_PAIRS(FP4_GATHERING_TOKENS), FP4_FIRST_ACROSS, FP4_SECOND_ACROSS,
                   FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_moe_unsorted,
    .launch = fp4_launch_moe,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "03_gathering",
    .regime = FP4_FEW_TOKENS,
    .kernel = "kernels/hopper/moe/grouped.cu: multiply_experts",
    .replay_operands = fp4_replay_moe,
};

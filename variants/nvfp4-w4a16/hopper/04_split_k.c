/* mxfp4-w4a16/hopper/04_split_k, for NVFP4 weights. */
#include "kernels/hopper/weight_only/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-w4a16/hopper/04_split_k",
    .idea = "warpgroups and a cluster's blocks share K",
    .parameters = {FP4_TOKENS(FP4_LINEAR_TOKENS), FP4_ACROSS, FP4_ALONG, FP4_SPLIT, FP4_STAGES,
                   FP4_RESIDENT, FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_linear_split,
    .launch = fp4_launch_linear,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "03_tma",
    .regime = FP4_FEW_TOKENS,
    .kernel = "kernels/hopper/weight_only/split.cu: multiply_tile",
    .replay_operands = fp4_replay_linear,
};

/* mxfp4-w4a16/hopper/03_tma, for NVFP4 weights. */
#include "kernels/hopper/weight_only/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-w4a16/hopper/03_tma",
    .idea = "producer warps stream both operands by TMA to wgmma",
    .parameters = {FP4_TOKENS(FP4_LINEAR_TOKENS), FP4_ACROSS, FP4_STAGES, FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_linear_tma,
    .launch = fp4_launch_linear,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "02_packed",
    .regime = FP4_ANY_SHAPE,
    .kernel = "kernels/hopper/weight_only/split.cu: multiply_tile",
    .replay_operands = fp4_replay_linear,
};

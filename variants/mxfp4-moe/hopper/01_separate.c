/* Five launches: the sort, the gather, two grouped products on mma.sync, and the weighted sum. The
 * first product's epilogue is the activation. Any shape, on any NVIDIA card. */
#include "kernels/hopper/moe/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-moe/hopper/01_separate",
    .idea = "sort, gather and two grouped products on mma.sync",
    .parameters = {FP4_WARPS_ACROSS, FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_moe_staged,
    .launch = fp4_launch_moe,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .regime = FP4_ANY_SHAPE,
    .kernel = "kernels/hopper/moe/staged.cu: multiply_experts",
    .replay_operands = fp4_replay_moe,
};

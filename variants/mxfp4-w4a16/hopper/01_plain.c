/* mma.sync on a checkpoint's own layout. A lane loads 32 codes and their scale straight into
 * registers, and a block's warps take the steps of K in turn. For a few tokens, on any NVIDIA card.
 * */
#include "kernels/hopper/weight_only/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/hopper/01_plain",
    .idea = "mma.sync on the checkpoint's own layout",
    .parameters = {FP4_TOKENS(FP4_PLAIN_TOKENS), FP4_WARPS_ACROSS, FP4_WARPS_ALONG,
                   FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_linear_plain,
    .launch = fp4_launch_linear,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .regime = FP4_FEW_TOKENS,
    .kernel = "kernels/hopper/weight_only/plain.cu: multiply_plain",
    .replay_operands = fp4_replay_linear,
};

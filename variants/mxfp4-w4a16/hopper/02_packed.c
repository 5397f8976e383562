/* Builds on 01_plain. New: weights that were packed once (kernels/packed.h), so that dequantizing
 * takes fewer instructions and A keeps its own order. Both operands come through shared memory by
 * cp.async. Any shape, on any NVIDIA card. */
#include "kernels/hopper/weight_only/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/hopper/02_packed",
    .idea = "packed weights, and both operands staged by cp.async",
    .parameters = {FP4_TOKENS(FP4_STAGED_TOKENS), FP4_WARPS_ACROSS, FP4_WARPS_ALONG,
                   FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_linear_staged,
    .launch = fp4_launch_linear,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "01_plain",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/weight_only/staged.cu: multiply_staged",
    .replay_operands = fp4_replay_linear,
};

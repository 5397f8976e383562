/* Builds on 03_tma. New: a persistent block on each SM, and stream-K: the blocks share out K of the
 * tiles that would leave the last wave part empty. */
#include "kernels/hopper/weight_only/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/hopper/05_stream_k",
    .idea = "persistent blocks share out the last wave's K",
    .parameters = {FP4_TOKENS(FP4_PERSISTENT_TOKENS), FP4_ACROSS, FP4_STAGES, FP4_STREAM_K,
                   FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_linear_persistent,
    .launch = fp4_launch_linear,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "03_tma",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/weight_only/persistent.cu: multiply_tiles",
    .replay_operands = fp4_replay_linear,
};

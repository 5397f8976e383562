/* For small layers and a token or two. Builds on 04_unsorted. New: no order at all, and the
 * weighted sum inside the second product. A warp takes one strip of one pair's expert, and a block
 * of the second product has all of a token's pairs. Tokens that share an expert each multiply it.
 */
#include "kernels/hopper/moe/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-moe/hopper/05_by_token",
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

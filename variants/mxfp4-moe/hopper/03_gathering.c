/* Builds on 02_grouped. New: the first product's producer warps gather the rows of x by cp.async,
 * so there is no sorted copy of it. For narrow experts, or few tokens each. */
#include "kernels/hopper/moe/plans.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-moe/hopper/03_gathering",
    .idea = "the gather is fused into the first product",
    .parameters = {FP4_PAIRS(FP4_GATHERING_TOKENS), FP4_FIRST_ACROSS, FP4_SECOND_ACROSS,
                   FP4_DEPENDENT_LAUNCH},
    .plan = fp4_plan_moe_gathering,
    .launch = fp4_launch_moe,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "02_grouped",
    .regime = FP4_ANY_SHAPE,
    .kernel = "kernels/hopper/moe/grouped.cu: multiply_experts",
    .replay_operands = fp4_replay_moe,
};

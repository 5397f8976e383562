/* What the mixture-of-experts kernels on packed weights compute, repeated on the CPU. */
#ifndef FP4_KERNELS_MOE_REPLAY_H
#define FP4_KERNELS_MOE_REPLAY_H

#include "reference/moe.h"
#include "reference/tensor_core.h"

FP4_BEGIN_C

/* Each product sums K ascending in one part, and y adds a token's experts in their order. `stage`
 * is the `operands` that a variant's replay_operands is given. */
float fp4_replay_experts(const fp4_tensor_core *core, const fp4_moe_stage *stage, int64_t row,
                         int64_t col);

FP4_END_C
#endif

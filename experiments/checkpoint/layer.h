/* Quantizing one layer of a plan. */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_LAYER_H
#define FP4_EXPERIMENTS_CHECKPOINT_LAYER_H

#include "experiments/checkpoint/plan.h"
#include "experiments/tensors/tensor.h"

/* Fused layers get the tensor scale that the recipe gives to all their rows together. It comes out
 * as a divisor, which for a recipe whose scale multiplies is the f32 nearest its reciprocal. */
fp4_status fp4_planned_quantize(fp4_pool *pool, const fp4_planned *planned, fp4_recipe recipe,
                                fp4_tensor *tensor, fp4_error *error);

#endif

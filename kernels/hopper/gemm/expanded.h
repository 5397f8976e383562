/* The cuBLAS peers' way: expand every operand to 16 bits in global memory, and multiply those. */
#ifndef FP4_KERNELS_HOPPER_GEMM_EXPANDED_H
#define FP4_KERNELS_HOPPER_GEMM_EXPANDED_H

#include "kernels/variant.h"

FP4_BEGIN_C

/* A yardstick: the operands are expanded beforehand, untimed. */
fp4_status fp4_plan_expanded_before(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_prepare_expanded(const fp4_plan *plan, const fp4_args *args, fp4_error *error);
fp4_status fp4_launch_expanded_before(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

/* The whole problem: each call expands them into the workspace. */
fp4_status fp4_plan_expanding(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_launch_expanding(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

/* Only the first B, in the plain layout, for the peers of the weight-only problems. */
fp4_status fp4_expand_weights(const fp4_plan *plan, const fp4_args *args, void *to,
                              fp4_error *error);

FP4_END_C
#endif

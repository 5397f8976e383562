/* The cuBLAS peers of the weight-only problems: the weights are dequantized to bf16 in global
 * memory, and cuBLASLt adds the bias in its epilogue. It has no kernels that take a factor for each
 * column, so where there are factors it writes f32, and a small kernel finishes. */
#ifndef FP4_KERNELS_HOPPER_WEIGHT_ONLY_PEERS_H
#define FP4_KERNELS_HOPPER_WEIGHT_ONLY_PEERS_H

#include "kernels/variant.h"

FP4_BEGIN_C

/* A yardstick: they are dequantized beforehand, untimed. */
fp4_status fp4_plan_linear_dequantized(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_prepare_linear_dequantized(const fp4_plan *plan, const fp4_args *args,
                                          fp4_error *error);
fp4_status fp4_launch_linear_dequantized(const fp4_plan *plan, const fp4_args *args,
                                         fp4_error *error);

/* The whole problem: each call dequantizes them into the workspace. */
fp4_status fp4_plan_linear_dequantizing(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_launch_linear_dequantizing(const fp4_plan *plan, const fp4_args *args,
                                          fp4_error *error);

FP4_END_C
#endif

/* The plans of the mixture-of-experts steps, which both formats share, and their parameters. */
#ifndef FP4_KERNELS_HOPPER_MOE_PLANS_H
#define FP4_KERNELS_HOPPER_MOE_PLANS_H

#include "kernels/hopper/moe/tiling.h"
#include "kernels/hopper/weight_only/plans.h"

FP4_BEGIN_C

// clang-format off
#define FP4_PAIRS(...) {"tokens", "the most tokens of one expert in a tile", FP4_BY_SHAPE, FP4_CHOICES(__VA_ARGS__)}
#define FP4_FIRST_ACROSS {"first", "warpgroups of the first product, each with 64 columns", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 3, 4)}
#define FP4_SECOND_ACROSS {"second", "the same of the second", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 3, 4)}
#define FP4_FIRST_STRIPS {"first", "warps of the first product, each with 16 columns", FP4_BY_SHAPE, FP4_CHOICES(2, 4, 8, 12)}
#define FP4_SECOND_STRIPS {"second", "the same of the second, for each of a token's experts", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 4)}
#define FP4_IN_FLIGHT {"stages", "of 256 values of K, that an SM has in flight", 64, FP4_CHOICES(24, 36, 48, 64, 96)}
// clang-format on

fp4_status fp4_plan_moe_staged(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_moe_grouped(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_moe_gathering(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_moe_unsorted(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_moe_by_token(fp4_plan *plan, fp4_config *config, fp4_error *error);

/* What those leave in a plan's details. */
typedef struct fp4_moe_plan {
    fp4_status (*launch_products)(const fp4_moe_launch *launch, fp4_error *error);
    fp4_moe_tiling tiling;
} fp4_moe_plan;

fp4_moe_plan fp4_moe_plan_of(const fp4_plan *plan);

/* The `launch` and `replay_operands` of them all. They all compute the same bits. */
fp4_status fp4_launch_moe(const fp4_plan *plan, const fp4_args *args, fp4_error *error);
float fp4_replay_moe(const fp4_plan *plan, const void *operands, int64_t row, int64_t col);

FP4_END_C
#endif

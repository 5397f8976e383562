/* The plans of the weight-only steps, which both formats share, and their parameters. */
#ifndef FP4_KERNELS_HOPPER_WEIGHT_ONLY_PLANS_H
#define FP4_KERNELS_HOPPER_WEIGHT_ONLY_PLANS_H

#include "kernels/hopper/weight_only/tiling.h"
#include "reference/tensor_core.h"

FP4_BEGIN_C

// clang-format off
#define FP4_CHOICES(...) FP4_COUNT(((int[]){__VA_ARGS__})), {__VA_ARGS__}
#define FP4_TOKENS(...) {"tokens", "the most rows of A in a block's tile", FP4_BY_SHAPE, FP4_CHOICES(__VA_ARGS__)}
#define FP4_WARPS_ACROSS {"across", "warps side by side, each with 32 columns", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 4)}
#define FP4_WARPS_ALONG {"along", "warps that share K", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 4, 8)}
#define FP4_ACROSS {"across", "warpgroups side by side, each with 64 columns", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 3, 4)}
#define FP4_ALONG {"along", "warpgroups that share K", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 4)}
#define FP4_SPLIT {"split", "blocks of a cluster that share K", FP4_BY_SHAPE, FP4_CHOICES(1, 2, 3, 4, 6)}
#define FP4_STAGES {"stages", "the most in the ring; 0 goes by the bytes in flight", 0, FP4_CHOICES(0, 4, 5, 6, 8, 12, 16, 24)}
#define FP4_RESIDENT {"resident", "blocks that fit on an SM, of this call or the next", FP4_BY_SHAPE, FP4_CHOICES(1, 2)}
#define FP4_STREAM_K {"stream_k", "share out K of a partial wave's tiles", FP4_BY_SHAPE, FP4_CHOICES(0, 1)}
#define FP4_DEPENDENT_LAUNCH {"overlap", "start by programmatic dependent launch", 1, FP4_CHOICES(0, 1)}
// clang-format on

fp4_status fp4_plan_linear_plain(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_linear_staged(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_linear_tma(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_linear_split(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_linear_persistent(fp4_plan *plan, fp4_config *config, fp4_error *error);

/* What those leave in a plan's details. */
typedef struct fp4_linear_plan {
    fp4_status (*launch)(const fp4_linear_launch *launch, fp4_error *error);
    fp4_linear_tiling tiling;
} fp4_linear_plan;

fp4_linear_plan fp4_linear_plan_of(const fp4_plan *plan);

/* The `launch` and `replay_operands` of them all. */
fp4_status fp4_launch_linear(const fp4_plan *plan, const fp4_args *args, fp4_error *error);
float fp4_replay_linear(const fp4_plan *plan, const void *operands, int64_t row, int64_t col);

/* The model of the card's tensor cores. Only Hopper's is confirmed. */
static inline const fp4_tensor_core *fp4_core_of(const fp4_device *device) {
    return device->architecture < 90 ? &fp4_ampere_core : &fp4_hopper_core;
}

FP4_END_C
#endif

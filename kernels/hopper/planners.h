/* The parameters and plans of the two pipelined kernels, which serve all three problems. */
#ifndef FP4_KERNELS_HOPPER_PLANNERS_H
#define FP4_KERNELS_HOPPER_PLANNERS_H

#include "kernels/hopper/tiling.h"

FP4_BEGIN_C

#define FP4_PIPELINED_THREADS 512

// clang-format off
#define FP4_PIPELINE_PARAMETERS                                                                    \
    {"split", "blocks of a cluster, which share K", FP4_BY_SHAPE, 6, {1, 2, 3, 4, 6, 8}},          \
    {"stages", "steps of 128 values fetched ahead", FP4_BY_SHAPE, 5, {2, 3, 4, 6, 8}},             \
    FP4_OVERLAP_PARAMETER

#define FP4_RESIDENT_PARAMETERS                                                                    \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 3, {8, 16, 32}},                       \
    {"rows", "rows of weights in a warp", FP4_BY_SHAPE, 2, {16, 32}},                              \
    {"across", "warps side by side along N", FP4_BY_SHAPE, 7, {1, 2, 3, 4, 7, 8, 16}},             \
    {"along", "warps of a block that share K", FP4_BY_SHAPE, 4, {1, 2, 4, 8}},                     \
    FP4_PIPELINE_PARAMETERS

#define FP4_WGMMA_PARAMETERS                                                                       \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 5, {16, 32, 64, 96, 128}},             \
    {"groups", "warpgroups of a block, each with 64 rows of weights", FP4_BY_SHAPE, 4,             \
     {1, 2, 3, 4}},                                                                                \
    FP4_PIPELINE_PARAMETERS
// clang-format on

/* What a configuration leaves to the shape, each fills with the choice that it expects to be
 * fastest. */
fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error);

FP4_END_C
#endif

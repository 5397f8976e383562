/* The parameters and plans of the two pipelined kernels, which serve all three problems. */
#ifndef FP4_KERNELS_HOPPER_PLANNERS_H
#define FP4_KERNELS_HOPPER_PLANNERS_H

#include "kernels/hopper/tiling.h"

FP4_BEGIN_C

#define FP4_PIPELINED_THREADS 512 /* that multiply */
#define FP4_TALL_TOKENS 96        /* from here on, a crowded block is short of registers */
#define FP4_BARRIER_BYTES 512     /* at the end of shared memory: the ring's, then the inbox's */

/* Whether a block of the wgmma kernel has four multiplying warpgroups. */
static inline int fp4_is_crowded(const fp4_tiling *tiling) {
    return tiling->col_warps * tiling->warp_parts > 12;
}

/* How many of the blocked layout's tiles of 128 rows a block's columns can touch. */
static inline int fp4_blocked_tiles(int cols) {
    return 128 % cols == 0 ? 1 : 2;
}

// clang-format off
#define FP4_SPLIT_PARAMETER                                                                        \
    {"split", "blocks of a cluster, which share K", FP4_BY_SHAPE, 8, {1, 2, 3, 4, 5, 6, 7, 8}}

#define FP4_RESIDENT_PARAMETERS                                                                    \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {8, 16}},                           \
    {"across", "warps side by side, each with 32 columns", FP4_BY_SHAPE, 6, {1, 2, 3, 4, 5, 8}},      \
    {"along", "warps of a block that share K", FP4_BY_SHAPE, 9, {1, 2, 3, 4, 5, 6, 7, 8, 14}},        \
    FP4_SPLIT_PARAMETER, FP4_OVERLAP_PARAMETER

#define FP4_PIPELINE_PARAMETERS                                                                    \
    {"across", "warpgroups side by side, each with 64 rows of weights", FP4_BY_SHAPE, 4,           \
     {1, 2, 3, 4}},                                                                                \
    {"along", "warpgroups of a block that share K", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},                \
    FP4_SPLIT_PARAMETER,                                                                           \
    {"stages", "steps of 128 values in a ring", FP4_BY_SHAPE, 5, {2, 3, 4, 6, 8}},                 \
    {"early", "stages whose weights are fetched before A is ready", FP4_BY_SHAPE, 3, {1, 2, 8}},   \
    {"alone", "keep a unit to one block, by claiming half its shared memory", FP4_BY_SHAPE, 2,     \
     {1, 0}},                                                                                      \
    FP4_OVERLAP_PARAMETER

#define FP4_WGMMA_PARAMETERS                                                                       \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 5, {16, 32, 64, 96, 128}},             \
    FP4_PIPELINE_PARAMETERS
// clang-format on

/* What a configuration leaves to the shape, each fills with the choice that it expects to be
 * fastest. */
fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error);

FP4_END_C
#endif

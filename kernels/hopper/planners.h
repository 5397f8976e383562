/* The parameters and plans of the kernels that need sm_90. */
#ifndef FP4_KERNELS_HOPPER_PLANNERS_H
#define FP4_KERNELS_HOPPER_PLANNERS_H

#include "kernels/hopper/tiling.h"

FP4_BEGIN_C

#define FP4_PIPELINED_THREADS 512 /* that multiply */
#define FP4_TALL_TOKENS 96        /* from here on, a crowded block is short of registers */
#define FP4_BARRIER_BYTES 512     /* at the end of shared memory: the ring's, then the inbox's */

#define FP4_ONE_TILE 128  /* tokens, where a kernel has no choice of them */
#define FP4_SHORT_STEPS 4 /* all of K, in the kernel without a loop */

/* Of a thread of the decoding kernel, by its warp's tiles of weights. */
#define FP4_DECODE_REGISTERS(tiles) ((tiles) == 1 ? 64 : 96)

/* The preloading kernel. Two blocks of 12 warps and a producer fit a unit. */
#define FP4_PRELOADED_REGISTERS 64
#define FP4_PRELOADED_THREADS 768

/* How many of aiter-scales' tiles of 32 rows a block's columns can touch. */
static inline int fp4_aiter_tiles(int cols) {
    return (cols + 16) / 32;
}

/* Whether a block of the wgmma kernel has four multiplying warpgroups. */
static inline int fp4_is_crowded(const fp4_tiling *tiling) {
    return tiling->col_warps * tiling->warp_parts > 12;
}

/* How many of the blocked layout's tiles of 128 rows a block's columns can touch. */
static inline int fp4_blocked_tiles(int cols) {
    return 128 % cols == 0 ? 1 : 2;
}

/* The most bytes of weights that are worth bringing into L2 whole. It holds the previous call's
 * too, and keeps a copy in both of its halves. */
static inline int64_t fp4_prefetch_limit(const fp4_plan *plan) {
    return plan->device->cache_bytes / 5;
}

// clang-format off
#define FP4_SPLIT_PARAMETER                                                                        \
    {"split", "blocks of a cluster, which share K", FP4_BY_SHAPE, 8, {1, 2, 3, 4, 5, 6, 7, 8}}

#define FP4_RESIDENT_PARAMETERS                                                                    \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {8, 16}},                           \
    {"across", "warps side by side, each with 32 columns", FP4_BY_SHAPE, 6, {1, 2, 3, 4, 5, 8}},      \
    {"along", "warps of a block that share K", FP4_BY_SHAPE, 9, {1, 2, 3, 4, 5, 6, 7, 8, 14}},        \
    FP4_SPLIT_PARAMETER, FP4_OVERLAP_PARAMETER

#define FP4_SHORT_PARAMETERS                                                                       \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 3, {4, 8, 16}},                        \
    {"across", "warps side by side", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},                               \
    {"wide", "tiles of 8 columns in a warp", FP4_BY_SHAPE, 2, {2, 4}},                             \
    FP4_OVERLAP_PARAMETER

#define FP4_DECODE_PARAMETERS                                                                      \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {8, 16}},                           \
    {"wide", "tiles of 16 rows of weights in a warp", FP4_BY_SHAPE, 2, {1, 2}},                    \
    {"across", "warps side by side", FP4_BY_SHAPE, 11, {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14}},       \
    {"along", "warps of a block that share K", FP4_BY_SHAPE, 6, {1, 2, 3, 4, 6, 8}},               \
    FP4_SPLIT_PARAMETER,                                                                           \
    {"early", "steps of weights that a warp brings into L2 before A is ready", FP4_BY_SHAPE, 5,    \
     {0, 2, 4, 8, 16}},                                                                            \
    FP4_OVERLAP_PARAMETER

#define FP4_PRELOADED_PARAMETERS                                                                   \
    {"wide", "tiles of 8 columns in a warp", FP4_BY_SHAPE, 2, {2, 3}},                             \
    {"across", "warps side by side", FP4_BY_SHAPE, 8, {1, 2, 3, 4, 5, 6, 8, 12}},                  \
    {"along", "warps of a block that share K", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},                     \
    {"split", "blocks of a cluster, which share K", FP4_BY_SHAPE, 7, {2, 3, 4, 5, 6, 7, 8}},       \
    {"window", "steps of weights on their way at a time", 3, 5, {1, 2, 3, 4, 8}},                  \
    FP4_OVERLAP_PARAMETER

#define FP4_ACROSS_PARAMETER                                                                       \
    {"across", "warpgroups side by side, each with 64 rows of weights", FP4_BY_SHAPE, 4,           \
     {1, 2, 3, 4}}

#define FP4_RING_PARAMETERS                                                                        \
    {"stages", "steps of 128 values in a ring", FP4_BY_SHAPE, 6, {2, 3, 4, 5, 6, 8}},              \
    {"early", "stages whose weights are fetched before A is ready", 1, 4, {1, 2, 4, 8}}

#define FP4_BLOCK_PARAMETERS                                                                       \
    FP4_ACROSS_PARAMETER,                                                                          \
    {"along", "warpgroups of a block that share K", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},                \
    FP4_SPLIT_PARAMETER, FP4_RING_PARAMETERS

#define FP4_PIPELINE_PARAMETERS                                                                    \
    FP4_BLOCK_PARAMETERS,                                                                          \
    {"alone", "keep a unit to one block, by claiming half its shared memory", FP4_BY_SHAPE, 2,     \
     {1, 0}},                                                                                      \
    FP4_OVERLAP_PARAMETER

#define FP4_WGMMA_PARAMETERS                                                                       \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 5, {16, 32, 64, 96, 128}},             \
    FP4_PIPELINE_PARAMETERS

#define FP4_MULTICAST_PARAMETERS                                                                   \
    {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {64, 128}},                         \
    FP4_BLOCK_PARAMETERS,                                                                          \
    {"share", "blocks side by side that share the loads of A", FP4_BY_SHAPE, 2, {2, 4}},           \
    FP4_OVERLAP_PARAMETER

#define FP4_PERSISTENT_PARAMETERS                                                                  \
    FP4_ACROSS_PARAMETER, FP4_RING_PARAMETERS,                                                     \
    {"deal", "cut the last waves' K into equal runs (stream-K)", FP4_BY_SHAPE, 2, {0, 1}},         \
    FP4_OVERLAP_PARAMETER

#define FP4_STAGGERED_PARAMETERS                                                                   \
    FP4_PERSISTENT_PARAMETERS,                                                                     \
    {"lag", "steps by which half of the warpgroups start late", 2, 3, {1, 2, 3}}
// clang-format on

/* What a configuration leaves to the shape, each fills with the choice that it expects to be
 * fastest. */
fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_short(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_decode(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_preloaded(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_prefetched(fp4_plan *plan, fp4_config *config,
                               fp4_error *error); /* one product */
fp4_status fp4_plan_multicast(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_plan_persistent(fp4_plan *plan, fp4_config *config,
                               fp4_error *error); /* or staggered */

/* Two warpgroups on FP4_ONE_TILE tokens and all of K, for any shape. Its one parameter is
 * FP4_OVERLAP_PARAMETER, and it gives no estimate. */
fp4_status fp4_plan_one_tile(fp4_plan *plan, fp4_config *config, fp4_error *error);

FP4_END_C
#endif

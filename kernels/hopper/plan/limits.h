/* The sizes on which the sm_90 kernels, their planners and their estimates must agree. */
#ifndef FP4_KERNELS_HOPPER_PLAN_LIMITS_H
#define FP4_KERNELS_HOPPER_PLAN_LIMITS_H

#include "kernels/hopper/plan/tiling.h"

#define FP4_PIPELINED_THREADS 512 /* consumers, in a block */
#define FP4_TALL_TOKENS                                                                            \
    96 /* from here on, a block of four consumer warpgroups is short of registers */
#define FP4_BARRIER_BYTES 512 /* at the end of shared memory: the ring's, then the inbox's */

#define FP4_ONE_TILE 128  /* tokens, where a kernel has no choice of them */
#define FP4_SHORT_STEPS 4 /* all of K, in the kernel without a loop */

/* Of a thread of the decoding kernel, by its warp's tiles of weights. */
#define FP4_DECODE_REGISTERS(tiles) ((tiles) == 1 ? 64 : 96)

/* The preloading kernel. Two blocks of 12 warps and a producer fit an SM. */
#define FP4_PRELOADED_REGISTERS 64

/* How many of aiter-scales' tiles of 32 rows a block's columns can touch. */
static inline int fp4_aiter_tiles(int cols) {
    return (cols + 16) / 32;
}

/* Whether a block of the wgmma kernel has four consumer warpgroups. */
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

#endif

/* How a plan divides a weight-only product among blocks and warps.
 *
 * The kernels compute C^T = B A^T, so that the weights are the operand that stays in registers.
 * They call A's rows tokens and B's rows columns. A stage is `depth` values of K. */
#ifndef FP4_KERNELS_HOPPER_WEIGHT_ONLY_TILING_H
#define FP4_KERNELS_HOPPER_WEIGHT_ONLY_TILING_H

#include "kernels/linear.h"
#include "kernels/variant.h"

FP4_BEGIN_C

/* The heights of tile that each kernel is built for. */
#define FP4_PLAIN_TOKENS 8, 16, 32
#define FP4_STAGED_TOKENS 8, 16, 32, 64
#define FP4_LINEAR_TOKENS 8, 16, 32, 48, 64, 96, 112, 128, 144, 160, 176, 192, 256
#define FP4_PERSISTENT_TOKENS 96, 112, 128, 144, 160, 176, 192, 256

/* Of the mma.sync kernels. */
#define FP4_WARP_COLS 32
#define FP4_MOST_WARPS 8
#define FP4_STAGED_ROUNDS 3
#define FP4_STAGED_ROW_BYTES 272

/* Of the wgmma kernels. The accumulators of a taller tile leave registers for fewer warpgroups, and
 * its activations leave shared memory only for shallower stages. */
#define FP4_MOST_WARPGROUPS(tokens) ((tokens) <= 128 ? 4 : (tokens) <= 192 ? 3 : 2)
#define FP4_STAGE_DEPTH(tokens) ((tokens) <= 96 ? 128 : 64)

#define FP4_MOST_STAGES 24
#define FP4_RING_BARRIER_BYTES (16 * FP4_MOST_STAGES + 16)
#define FP4_SUMS_BYTES 512 /* of a warp's 16 x 8 accumulators */

typedef struct fp4_linear_tiling {
    /* The planner's choices. */
    int tokens, cols; /* a block's tile of C */
    int along;        /* warps side by side in K, which take the block's stages in turn */
    int split;        /* blocks of a cluster, which take consecutive parts of K */
    int stages;       /* of the ring */
    int stream_k;     /* a persistent kernel shares out K of the tiles of a partial wave */

    /* What follows from them. */
    int depth, k_stages, part_stages;
    int token_tiles, col_tiles, band_tiles; /* tiles are counted down bands of token tiles */
    int tile_tokens; /* of A in a tile, up to `tokens`: TMA is slow on rows past the end */
    int blocks;
    int shared_tiles, run_stages; /* stream-K: the first tiles' stages, cut into a run a block */
    int inbox_offset;             /* where parts of K are added; 0 reuses the ring */
    int inbox_slots;              /* the most tiles of 8 tokens that one block adds */
    int shared_bytes;
} fp4_linear_tiling;

/* For each of `resident` blocks on an SM. CUDA keeps 1 KiB for every block. */
static inline int64_t fp4_shared_of_one(int64_t most_of_a_block, int64_t resident) {
    return (most_of_a_block + 1024) / resident - 1024;
}

/* Each completes a tiling for its kernel, or says why the device cannot run it. `stages` is cut to
 * what is of use and fits in `shared_bytes`. */
fp4_status fp4_complete_plain_tiling(fp4_shape shape, fp4_linear_tiling *tiling, fp4_error *error);
fp4_status fp4_complete_staged_tiling(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                      fp4_linear_tiling *tiling, fp4_error *error);
fp4_status fp4_complete_split_tiling(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                     fp4_linear_tiling *tiling, fp4_error *error);
fp4_status fp4_complete_persistent_tiling(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                          int sms, fp4_linear_tiling *tiling, fp4_error *error);

typedef struct fp4_linear_launch {
    fp4_device *device;
    fp4_format format;
    fp4_shape shape;
    fp4_linear_tiling tiling;
    int overlap, constant_weights;
    const fp4_linear_args *args;
} fp4_linear_launch;

fp4_status fp4_launch_plain(const fp4_linear_launch *launch, fp4_error *error);
fp4_status fp4_launch_staged(const fp4_linear_launch *launch, fp4_error *error);
fp4_status fp4_launch_split(const fp4_linear_launch *launch, fp4_error *error);
fp4_status fp4_launch_persistent(const fp4_linear_launch *launch, fp4_error *error);

FP4_END_C
#endif

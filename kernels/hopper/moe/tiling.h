/* How a plan divides a mixture-of-experts layer, and what its kernels pass on in the workspace.
 *
 * A pair is one of a token's `top` choices. The pairs are sorted by expert, and each expert's are
 * cut into tiles. Both products sum K in one part, so a pair's bits depend on nothing but its own
 * token and expert. */
#ifndef FP4_KERNELS_HOPPER_MOE_TILING_H
#define FP4_KERNELS_HOPPER_MOE_TILING_H

#include "kernels/hopper/weight_only/tiling.h"
#include "kernels/moe.h"
#include "reference/activation.h"

FP4_BEGIN_C

/* The tallest tiles that the wgmma kernel is built for, without and with its own gather, and the
 * tile of the mma.sync one. */
#define FP4_MOE_TOKENS 16, 64, 160
#define FP4_GATHERING_TOKENS 16, 64
#define FP4_MOE_STAGED_TOKENS 32

/* Up to so many pairs, each block can sort them for itself, in this much shared memory. */
#define FP4_FEW_PAIRS 128
#define FP4_FEW_PAIRS_BYTES (28 * FP4_FEW_PAIRS + 32)

#define FP4_PIECE_QUEUE_BYTES 128

/* Of the kernels in which each warp streams a strip for itself. */
#define FP4_STREAM_DEPTH 256
#define FP4_MOST_STREAM_WARPS 32
#define FP4_MOST_STREAM_STAGES 8
#define FP4_STREAM_HEAD_BYTES 16  /* of shared memory, before the activations */
#define FP4_STREAM_GAP_BYTES 32   /* after them, since ldmatrix reads two fragments at once */
#define FP4_STREAM_TAIL_BYTES 144 /* after a warp's stages */

/* After sorted rows, for the last box of TMA to read. */
#define FP4_SPARE_ROWS 32

typedef struct fp4_moe_tiling {
    /* The planner's choices. */
    int top;
    fp4_activation activation;
    int tokens;       /* the most pairs in a tile */
    int cols[2];      /* of a tile of each product */
    int stages[2];    /* of their rings */
    int sorts_itself; /* or needs no order: there is no kernel for it */
    int adds_itself;  /* the second product has the weighted sum */
    int gathers;      /* a kernel copies x into the sorted order */

    /* What follows from them. */
    int most_tiles;
    int blocks[2], shared_bytes[2];
} fp4_moe_tiling;

/* Offsets in the workspace. */
typedef struct fp4_moe_workspace {
    int64_t counts, tiles, tokens, places; /* the routes: see routes.cuh */
    int64_t gathered;                      /* bf16 [pairs, H], sorted */
    int64_t hidden;                        /* bf16 [pairs, I], sorted */
    int64_t outputs;                       /* f32 [pairs, H], sorted */
    int64_t end;
} fp4_moe_workspace;

fp4_moe_workspace fp4_moe_workspace_of(fp4_shape shape, const fp4_moe_tiling *tiling);

/* Narrow blocks of short tiles share an SM, so that one has work while another is between pieces,
 * and the last pieces spread over all SMs. */
static inline int fp4_moe_resident(int tokens, int cols) {
    return tokens > 16 || cols > 128 ? 1 : cols > 64 ? 2 : 3;
}

/* The first product or the second, of one expert, as a dense one's N and K. */
static inline fp4_shape fp4_moe_product(fp4_shape shape, fp4_activation activation, int product) {
    int64_t rows = activation == FP4_RELU2 ? shape.n : 2 * shape.n;
    fp4_shape first = {shape.m, rows, shape.k, shape.l},
              second = {shape.m, shape.k, shape.n, shape.l};
    return product == 0 ? first : second;
}

/* Each completes a tiling for its kernel, or says why the device cannot run it. */
fp4_status fp4_complete_staged_moe(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                   fp4_moe_tiling *tiling, fp4_error *error);
fp4_status fp4_complete_grouped_moe(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                    int sms, fp4_moe_tiling *tiling, fp4_error *error);
fp4_status fp4_complete_moe_by_token(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                     int sms, fp4_moe_tiling *tiling, fp4_error *error);

typedef struct fp4_moe_launch {
    fp4_device *device;
    fp4_format format;
    fp4_shape shape;
    fp4_moe_tiling tiling;
    int overlap;
    const fp4_moe_args *args;
} fp4_moe_launch;

/* The kernels of a layer, in their order. One of the three pairs of products is launched. */
fp4_status fp4_launch_sort(const fp4_moe_launch *launch, fp4_error *error);
fp4_status fp4_launch_gather(const fp4_moe_launch *launch, fp4_error *error);
fp4_status fp4_launch_staged_products(const fp4_moe_launch *launch, fp4_error *error);
fp4_status fp4_launch_grouped_products(const fp4_moe_launch *launch, fp4_error *error);
fp4_status fp4_launch_products_by_token(const fp4_moe_launch *launch, fp4_error *error);
fp4_status fp4_launch_weighted_sum(const fp4_moe_launch *launch, fp4_error *error);

FP4_END_C
#endif

/* How a plan divides a product among blocks and warps.
 *
 * The kernels compute C^T = B A^T, so that the weights are the wide operand of a matrix
 * instruction and a short A wastes little. They call A's rows tokens and B's rows columns. A step
 * is 128 values of K. With split-K, the partial sums meet in a block's inbox, in shared memory. */
#ifndef FP4_KERNELS_HOPPER_PLAN_TILING_H
#define FP4_KERNELS_HOPPER_PLAN_TILING_H

#include "kernels/hopper/plan/search.h"
#include "kernels/summation.h"
#include "support/sizes.h"

FP4_BEGIN_C

typedef struct fp4_tiling {
    int tokens, cols; /* a block's tile of C */
    int col_warps;    /* warps side by side across the columns */
    int warp_parts;   /* warps of a block that share K */
    int block_parts;  /* blocks that share K */
    int part_steps;   /* of K, for each warp */
    int clustered;    /* the blocks that share K are a cluster */
    int overlap;      /* programmatic dependent launch: one of FP4_*_OVERLAP */
    int options;      /* the variant's own */
    int early_steps;  /* whose weights are fetched before A is ready */
    int shared_bytes;
    int inbox_offset; /* where in shared memory the parts are added */
    int inbox_reuses; /* that is where the operands were, so all must first be done with them */

    /* Of the wgmma kernel's ring. */
    int producer_warps;
    int stages; /* for each warp part */
    int stage_bytes, weight_bytes;
    int sharers; /* blocks of a cluster that share the loads of A, or 0 */

    /* Bytes of the weights that the kernel which dequantizes A prefetches into L2. */
    int prefetched_codes, prefetched_scales;

    /* Of the persistent kernel. K of the first `dealt_tiles` is dealt to the blocks, `run_steps` to
     * each, and the rest are taken whole. */
    int blocks, dealt_tiles, run_steps;
    int lag; /* steps by which half of the warpgroups start late */
} fp4_tiling;

enum { FP4_NO_OVERLAP, FP4_OVERLAP, FP4_EAGER_OVERLAP };

int fp4_steps(const fp4_plan *plan);                           /* in all of K */
int fp4_products(const fp4_plan *plan);                        /* 2 for the gated problem */
int64_t fp4_tiles(const fp4_plan *plan, int tokens, int cols); /* in all batches of C */

/* Blocks side by side. Those that only complete a cluster lie past the last column. */
static inline int64_t fp4_col_tiles(const fp4_tiling *tiling, int64_t n) {
    return fp4_round_up(fp4_divide_up(n, tiling->cols), fp4_max(tiling->sharers, 1));
}

/* The shared memory in which a block adds the parts of its sums. */
int fp4_inbox_bytes(const fp4_tiling *tiling, int products);

/* The workspace that A takes in bf16, in whole tiles and steps. */
int64_t fp4_panel_bytes(const fp4_plan *plan, const fp4_tiling *tiling);

/* Sets `part_steps`, which the shared memory may depend on. */
void fp4_tiling_split(const fp4_plan *plan, fp4_tiling *tiling);

/* Makes the tiling the plan's, or says why the device cannot run it. */
fp4_status fp4_tiling_adopt(fp4_plan *plan, fp4_tiling tiling, int most_threads, fp4_error *error);
fp4_tiling fp4_tiling_of(const fp4_plan *plan);

/* The tiling of the kernels that load straight into registers: a block has 32 rows of weights,
 * and its warps share K. It reads "overlap", and settles "tokens" and "warps". */
fp4_tiling fp4_direct_tiling(const fp4_plan *plan, int products, int block_parts,
                             fp4_choices *choices);

/* The planner of such a kernel where it needs nothing more. */
fp4_status fp4_plan_direct(fp4_plan *plan, fp4_choices *choices, fp4_error *error);

#define FP4_DIRECT_THREADS 256

/* The `replay` of every variant that has a tiling. */
float fp4_tiling_replay(const fp4_plan *plan, const fp4_product *product, int64_t row, int64_t col);

FP4_END_C
#endif

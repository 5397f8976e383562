/* Folding MXFP4 scales into int8.
 *
 * Doubled E2M1 values are integers up to 12. If the scales of a row's nonzero blocks lie within
 * FP4_FOLD_SPAN steps of the largest, the whole row is integers up to 96 times one power of two. */
#ifndef FP4_KERNELS_HOPPER_PLAN_FOLD_H
#define FP4_KERNELS_HOPPER_PLAN_FOLD_H

#include "kernels/hopper/plan/limits.h"

FP4_BEGIN_C

#define FP4_FOLD_SPAN 3
#define FP4_FOLD_MOST_K 232960 /* so that K products of 96 and 96 stay below 2^31 */

/* Rows with larger or smaller scales are left to bf16, as are NaN scales. */
#define FP4_FOLD_LEAST_SCALE 77
#define FP4_FOLD_MOST_SCALE 177

/* After the panels, the workspace has a word that says whether every row fits, then the factor and
 * a correction for each token, then the largest scale of each row of B. */
#define FP4_FOLD_HEADER_BYTES 16
#define FP4_FOLD_TOKEN_BYTES 8

/* A block keeps the same of its 128 tokens, and a factor for its 256 columns, in shared memory. */
#define FP4_FOLD_SHARED_BYTES (128 * FP4_FOLD_TOKEN_BYTES + 256 * 4)

/* Whether every row of both operands fits, as the device decides it. */
int fp4_product_folds(const fp4_product *product);

/* The exact product where it folds, and the tiling's sums where it does not. */
float fp4_folded_replay(const fp4_plan *plan, const fp4_product *product, int64_t row, int64_t col);

FP4_END_C
#endif

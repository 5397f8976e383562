/* Products of any two operands in f64, a patch of C at a time. Where tiles.h needs FP4 on both
 * sides and sums in integers, this takes floats too, and sums the squares of the products as well.
 */
#ifndef FP4_REFERENCE_PATCHES_H
#define FP4_REFERENCE_PATCHES_H

#include "reference/simd.h"

/* One of the two is NULL. */
typedef struct fp4_row_source {
    const fp4_matrix *matrix; /* its tensor scale is left out */
    const fp4_floats *floats;
} fp4_row_source;

/* `first` and `count` are multiples of 16. */
void fp4_row_source_values(fp4_row_source operand, int64_t row, int64_t first, int64_t count,
                           double *values);

/* The largest power of two that divides every finite element of a row. Infinite for zeros. */
double fp4_operand_step(fp4_row_source operand, int64_t row);

enum { FP4_PATCH_ROWS = 96, FP4_PATCH_COLS = 256 };

/* A number for each output of a patch. */
typedef double fp4_plane[FP4_PATCH_ROWS][FP4_PATCH_COLS];

typedef struct fp4_patch {
    int64_t row, col, rows, cols;
    const fp4_simd *simd;
    fp4_stretch *unpacked;
    fp4_plane *planes; /* the visitor's to use */
} fp4_patch;

typedef enum fp4_terms { FP4_PRODUCTS, FP4_SQUARES, FP4_MAGNITUDES } fp4_terms;

/* Adds the terms of at most FP4_STRETCH values of K to `sums`. Each product is exact. */
void fp4_patch_add(const fp4_patch *patch, fp4_row_source a, fp4_row_source b, fp4_terms terms,
                   int64_t first, int64_t count, fp4_plane sums);

/* Sets `sums` to those over all of K. No term goes through more than fp4_patch_depth additions. */
void fp4_patch_sum(const fp4_patch *patch, fp4_row_source a, fp4_row_source b, fp4_terms terms,
                   fp4_plane sums);

static inline double fp4_patch_depth(int64_t k) {
    return FP4_STRETCH + (double)k / FP4_STRETCH;
}

void fp4_plane_clear(const fp4_patch *patch, fp4_plane plane);

typedef struct fp4_patching {
    int64_t m, n, k;
    int planes, threads;
    const fp4_simd *simd; /* NULL for the best */
    void (*visit)(void *context, const fp4_patch *patch);
    void *context;
} fp4_patching;

fp4_status fp4_for_each_patch(const fp4_patching *patching, fp4_error *error);

#endif

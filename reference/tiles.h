/* The fast exact product, a tile at a time, for callers with their own threads and memory. */
#ifndef FP4_REFERENCE_TILES_H
#define FP4_REFERENCE_TILES_H

#include "reference/simd.h"

enum { FP4_MAX_TILE_COLS = 256, FP4_SCRATCH_ALIGNMENT = 64 };

typedef struct fp4_cpu_tiling {
    int64_t rows, cols;    /* of a whole tile */
    int64_t down, count;   /* tiles in a column of them, and in all */
    int64_t scratch_bytes; /* that one tile needs: a multiple of FP4_SCRATCH_ALIGNMENT */
} fp4_cpu_tiling;

/* Cuts [m, n] into tiles that fit the cache and keep `workers` busy. Their scratch together is
 * no more than the operands, or 48 KB each if that is more. */
fp4_cpu_tiling fp4_cpu_tiling_plan(int64_t m, int64_t n, int64_t k, int gated, int workers);

/* Writes one tile of `c`, with the bits of fp4_gemm_at. */
void fp4_gemm_tile(const fp4_simd *simd, const fp4_cpu_tiling *tiling, const fp4_product *product,
                   int64_t index, void *scratch, void *c);

/* What every product asks of its sizes and its output type. */
fp4_status fp4_output_validate(int64_t m, int64_t n, int64_t k, int64_t most_k, fp4_dtype type,
                               fp4_error *error);

/* Stores up to FP4_MAX_TILE_COLS outputs from c[first] on. `bits` is padded to FP4_LANES. */
void fp4_store_row(fp4_dtype type, const uint32_t *bits, int64_t count, void *c, int64_t first);

/* What a row's scales tell of its elements: none is above `largest`, and all are multiples of a
 * power of two that is at least largest / span. */
typedef struct fp4_row_range {
    double largest, span;
} fp4_row_range;

fp4_row_range fp4_row_range_of(const fp4_matrix *matrix, int64_t row);

/* A tile's sums in f64, and what is needed to bound their errors. It lives in the scratch. */
typedef struct fp4_summed_tile {
    fp4_tile tile;
    fp4_row_range *rows, *cols[2];
    double widest_col[2]; /* the greatest span */
} fp4_summed_tile;

fp4_summed_tile fp4_tile_sum(const fp4_simd *simd, const fp4_cpu_tiling *tiling,
                             const fp4_product *product, int64_t index, int of_magnitudes,
                             void *scratch);

/* How far each sum in row `r` of the tile, with B[side], may be from the exact one. */
void fp4_tile_errors(const fp4_summed_tile *summed, int side, int64_t r, double *errors);

/* Calls `visit` for every tile, on `threads` threads, with scratch for `tiles_held` tiles. */
typedef void (*fp4_tile_visitor)(void *context, const fp4_cpu_tiling *tiling, int64_t index,
                                 void *scratch);
fp4_status fp4_for_each_tile(const fp4_product *product, int tiles_held, int threads,
                             fp4_tile_visitor visit, void *context, fp4_error *error);

#endif

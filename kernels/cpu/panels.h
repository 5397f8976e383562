/* Products of bf16 rows and packed weights in f64, a tile at a time. The weights are dequantized a
 * panel at a time, which stays in the first-level cache. */
#ifndef FP4_KERNELS_CPU_PANELS_H
#define FP4_KERNELS_CPU_PANELS_H

#include "kernels/packed.h"
#include "reference/estimate.h"
#include "reference/tiles.h"

enum {
    FP4_PANEL_DEPTH = 128, /* along K */
    FP4_PANEL_COLS = 2 * FP4_STRIP_ROWS,
    FP4_PANEL_TILE_ROWS = 132,
    FP4_PANEL_TILE_COLS = 12 * FP4_PANEL_COLS
};

typedef struct fp4_packed_matrix {
    fp4_format format;
    int64_t rows, cols;
    const uint8_t *packed;
} fp4_packed_matrix;

/* In each of 8 lanes, the greatest magnitude and the least that is not 0, as the bits of a bf16. */
typedef struct fp4_extremes {
    uint16_t greatest[8], least[8];
} fp4_extremes;

/* A thread's scratch. Within a strip, the even columns come before the odd ones. */
typedef struct fp4_panel_tile {
    /* The caller sets these. `first_col` is a row of `b`; it and `cols` are whole strips. */
    fp4_packed_matrix b;
    int64_t rows, first_col, cols;
    const uint16_t *a[FP4_PANEL_TILE_ROWS];

    _Alignas(64) double panel[FP4_PANEL_DEPTH][FP4_PANEL_COLS];
    double widened[FP4_PANEL_TILE_ROWS][FP4_PANEL_DEPTH + 8]; /* the odd line spreads the sets */
    double sums[FP4_PANEL_TILE_COLS / FP4_PANEL_COLS][FP4_PANEL_TILE_ROWS][FP4_PANEL_COLS];
    fp4_extremes of_rows[FP4_PANEL_TILE_ROWS];
    fp4_extremes of_strips[FP4_PANEL_TILE_COLS / FP4_STRIP_ROWS][2]; /* of each column's factors */

    /* What those tell: no element is above `largest`, and all are multiples of largest / span. */
    fp4_row_range row_ranges[FP4_PANEL_TILE_ROWS];
} fp4_panel_tile;

/* panel_loops.h, for each instruction set: they add all of K to the sums and the extremes. */
void fp4_add_panels_portable(fp4_panel_tile *tile);
void fp4_add_panels_avx2(fp4_panel_tile *tile);
void fp4_add_panels_avx512(fp4_panel_tile *tile);

void fp4_panel_tile_sum(fp4_isa isa, fp4_panel_tile *tile);

/* What belongs to the columns of one strip of a summed tile. */
typedef struct fp4_strip_epilogue {
    const fp4_panel_tile *tile;
    int64_t col; /* its first, within the tile */
    double factors[FP4_STRIP_ROWS], factor_errors[FP4_STRIP_ROWS], biases[FP4_STRIP_ROWS];
    double largest[FP4_STRIP_ROWS], spans[FP4_STRIP_ROWS]; /* of weights times their factors */
} fp4_strip_epilogue;

/* `scales` are those of the even and of the odd columns. */
fp4_strip_epilogue fp4_strip_epilogue_of(const fp4_panel_tile *tile, int64_t col,
                                         const fp4_tensor_scale scales[2]);

/* sum * factor + bias for one row, with a proven error. NaN and Inf are right, and have none. The
 * caller sets the biases. */
void fp4_strip_estimate(const fp4_strip_epilogue *strip, int64_t row, double *values,
                        double *errors);

static inline fp4_estimate fp4_estimate_of_scale(fp4_tensor_scale scale) {
    return fp4_estimate_factor(&(fp4_matrix){0}, &(fp4_matrix){.tensor_scale = scale});
}

/* For the definition: unpacks the strip of the tile's `b` that starts at `row`. It becomes strip
 * `index` of the `count` in the matrix that is returned, which lives after the tile. */
fp4_matrix fp4_unpack_strip(fp4_panel_tile *tile, int64_t row, int64_t index, int64_t count);

/* A tile, and after it room for plain strips of this many columns in all. */
int64_t fp4_panel_scratch_bytes(int64_t plain_cols);

/* Columns of a tile, such that `cols` of them make about `tiles`. */
int64_t fp4_panel_tile_cols(int64_t cols, int64_t tiles);

#endif

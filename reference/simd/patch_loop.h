/* Dot products of rows of doubles, a few rows of A against a few of B at a time. The vectors lie
 * along K, so neither operand is transposed, and one token costs little more than decoding B. */
#ifndef FP4_REFERENCE_SIMD_PATCH_LOOP_H
#define FP4_REFERENCE_SIMD_PATCH_LOOP_H

#include "reference/simd/vectors.h"

enum { DOT_ROWS = 3, DOT_COLS = TILE_ROWS }; /* as many sums as the registers hold */

INLINE double add_lanes(f64s x) {
    typedef double pair __attribute__((vector_size(16)));
    pair total = {x[0], x[1]};
    UNROLLED
    for (int lane = 2; lane < LANES / 2; lane += 2)
        total += (pair){x[lane], x[lane + 1]};
    return total[0] + total[1];
}

INLINE void add_some_dots(const fp4_stretch *a, int rows, const fp4_stretch *b, int64_t count,
                          double *sums, int64_t stride) {
    f64s held[DOT_ROWS * DOT_COLS];
    UNROLLED
    for (int i = 0; i < rows * DOT_COLS; i++)
        held[i] = (f64s){0};
    for (int64_t k = 0; k < count; k += LANES / 2) {
        UNROLLED
        for (int i = 0; i < rows * DOT_COLS; i++) {
            f64s x, y;
            memcpy(&x, a[i % rows].values + k, sizeof x);
            memcpy(&y, b[i / rows].values + k, sizeof y);
            held[i] = multiply_add(x, y, held[i]);
        }
    }
    UNROLLED
    for (int i = 0; i < rows * DOT_COLS; i++)
        sums[i % rows * stride + i / rows] += add_lanes(held[i]);
}

static TARGET void add_dots(const fp4_stretch *a, int64_t rows, const fp4_stretch *b, int64_t count,
                            double *sums, int64_t stride) {
    for (int c = 0; c < FP4_PANEL; c += DOT_COLS) {
        int64_t r = 0;
        for (; r + DOT_ROWS <= rows; r += DOT_ROWS)
            add_some_dots(a + r, DOT_ROWS, b + c, count, sums + r * stride + c, stride);
        for (; r < rows; r++)
            add_some_dots(a + r, 1, b + c, count, sums + r * stride + c, stride);
    }
}

#endif

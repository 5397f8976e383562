/* The loops of panels.h, written once over panel_vectors.h. */
#ifndef FP4_KERNELS_CPU_PANEL_LOOPS_H
#define FP4_KERNELS_CPU_PANEL_LOOPS_H

#include "kernels/cpu/panel_vectors.h"
#include "kernels/cpu/panels.h"
#include "kernels/packed_bits.h"
#include "support/sizes.h"

enum { HALF_STRIP = FP4_STRIP_ROWS / 2, HELD_ROWS = 6 };

INLINE u16x8 choose(i16x8 where, u16x8 there, u16x8 elsewhere) {
    return (there & (u16x8)where) | (elsewhere & ~(u16x8)where);
}

INLINE void note_extremes(u16x8 bits, fp4_extremes *seen) {
    u16x8 magnitudes = bits & 0x7FFF, greatest, least;
    memcpy(&greatest, seen->greatest, sizeof greatest);
    memcpy(&least, seen->least, sizeof least);
    greatest = choose((i16x8)magnitudes > (i16x8)greatest, magnitudes, greatest);
    least = choose(((i16x8)magnitudes < (i16x8)least) & (magnitudes != 0), magnitudes, least);
    memcpy(seen->greatest, &greatest, sizeof greatest);
    memcpy(seen->least, &least, sizeof least);
}

INLINE void widen_bf16(u16x8 bits, f64s *values) {
    UNROLLED
    for (int i = 0; i < HALF_STRIP / LANES; i++)
        values[i] = widen(extend(bits, i) << 16);
}

INLINE void widen_row(fp4_panel_tile *tile, int64_t row, int64_t first, int64_t depth) {
    const uint16_t *from = tile->a[row] + first;
    fp4_extremes seen = tile->of_rows[row];
    for (int64_t k = 0; k < depth; k += HALF_STRIP) {
        u16x8 bits;
        memcpy(&bits, from + k, sizeof bits);
        __builtin_prefetch(from + k + FP4_PANEL_DEPTH, 0, 2);
        widen_bf16(bits, (f64s *)&tile->widened[row][k]);
        note_extremes(bits, &seen);
    }
    tile->of_rows[row] = seen;
}

/* Those of a block's even or odd columns, as bf16. A stored MXFP4 scale of 0 stands for the
 * subnormal 2^-127. NVFP4's zeros come out negative, and only too small for a bf16 product. */
INLINE u16x8 find_factors(const uint8_t *scales, int odd, int is_mx) {
    u16x8 stored, zero = {0};
    memcpy(&stored, scales, sizeof stored);
    stored = stored >> 8 * odd & 0xFF;
    if (is_mx)
        return choose(stored == 0, zero + FP4_MX_FACTOR_STEP / 2, stored * FP4_MX_FACTOR_STEP);
    return choose((i16x8)stored < FP4_STORED_ZERO, stored * FP4_NV_FACTOR_STEP + FP4_NV_FACTOR_BASE,
                  zero);
}

/* fp4_packed_pair of each lane. */
INLINE u32s find_pairs(u32s words, int pair) {
    u32s moved = pair == 3 ? (words & FP4_FOURTH_PAIR) * FP4_FOURTH_PAIR_MOVES
                 : pair    ? words >> 3 * pair | words << (32 - 3 * pair)
                           : words;
    return moved & FP4_PAIR_FIELDS;
}

/* Word 4 g + t has codes of columns 2 g and 2 g + 1, so a vector takes every fourth word. */
INLINE void dequantize(const uint8_t *fragment, const f64s *factors, double *panel) {
    UNROLLED
    for (int i = 0; i < 4 * HALF_STRIP / LANES; i++) {
        int t = i % 4, vector = i / 4;
        u32s words = every_fourth(fragment + 16L * LANES * vector, t);
        UNROLLED
        for (int pair = 0; pair < 4; pair++) {
            int place = pair % 2 * HALF_STRIP / LANES + vector;
            double *first = panel + 2L * fp4_pair_byte(t, pair) * FP4_PANEL_COLS;
            u32s pairs = find_pairs(words, pair);
            ((f64s *)first)[place] = widen(pairs << 16) * factors[place];
            ((f64s *)(first + FP4_PANEL_COLS))[place] = widen(pairs & 0xFFFF0000) * factors[place];
        }
    }
}

/* Writes the tile's strip `strip` to its half of the panel. */
INLINE void fill_panel(fp4_panel_tile *tile, int64_t strip, int64_t first, int64_t depth,
                       int is_mx) {
    int block = is_mx ? 32 : 16;
    const uint8_t *from =
        tile->b.packed + fp4_strip_bytes(block, first) +
        (tile->first_col / FP4_STRIP_ROWS + strip) * fp4_strip_bytes(block, tile->b.cols);
    for (int64_t k = 0; k < depth; from += FP4_STRIP_ROWS) {
        f64s factors[FP4_STRIP_ROWS / LANES];
        UNROLLED
        for (int odd = 0; odd < 2; odd++) {
            u16x8 bits = find_factors(from + block / 16L * FP4_FRAGMENT_BYTES, odd, is_mx);
            widen_bf16(bits, factors + odd * HALF_STRIP / LANES);
            note_extremes(bits, &tile->of_strips[strip][odd]);
        }
        for (int64_t end = k + block; k < end; k += 16, from += FP4_FRAGMENT_BYTES) {
            /* The next panel of this strip: a tile has more streams than the hardware follows. */
            __builtin_prefetch(from + fp4_strip_bytes(block, FP4_PANEL_DEPTH));
            __builtin_prefetch(from + fp4_strip_bytes(block, FP4_PANEL_DEPTH) + 64);
            dequantize(from, factors, &tile->panel[k][strip % 2 * FP4_STRIP_ROWS]);
        }
    }
}

/* An outer product at each k: an activation, broadcast, times vectors of columns. */
INLINE void add_products(const fp4_panel_tile *tile, int64_t row, int rows, int64_t col,
                         int64_t depth, double (*sums)[FP4_PANEL_COLS]) {
    f64s held[HELD_ROWS * HELD_VECTORS];
    UNROLLED
    for (int i = 0; i < rows * HELD_VECTORS; i++)
        held[i] = (f64s){0};
    for (int64_t k = 0; k < depth; k++) {
        f64s weights[HELD_VECTORS];
        UNROLLED
        for (int i = 0; i < HELD_VECTORS; i++)
            weights[i] = in_register(((const f64s *)&tile->panel[k][col])[i]);
        UNROLLED
        for (int i = 0; i < rows * HELD_VECTORS; i++)
            held[i] = multiply_add(tile->widened[row + i / HELD_VECTORS][k],
                                   weights[i % HELD_VECTORS], held[i]);
    }
    UNROLLED
    for (int i = 0; i < rows * HELD_VECTORS; i++)
        ((f64s *)&sums[row + i / HELD_VECTORS][col])[i % HELD_VECTORS] += held[i];
}

INLINE void add_panel(fp4_panel_tile *tile, int64_t depth, double (*sums)[FP4_PANEL_COLS]) {
    for (int64_t col = 0; col < FP4_PANEL_COLS; col += (int64_t)HELD_VECTORS * LANES) {
        int64_t row = 0;
        for (; row + HELD_ROWS <= tile->rows; row += HELD_ROWS)
            add_products(tile, row, HELD_ROWS, col, depth, sums);
        for (; row + 2 <= tile->rows; row += 2)
            add_products(tile, row, 2, col, depth, sums);
        if (row < tile->rows)
            add_products(tile, row, 1, col, depth, sums);
    }
}

INLINE void add_panels(fp4_panel_tile *tile) {
    int64_t strips = tile->cols / FP4_STRIP_ROWS;
    for (int64_t first = 0; first < tile->b.cols; first += FP4_PANEL_DEPTH) {
        int64_t depth = fp4_min(FP4_PANEL_DEPTH, tile->b.cols - first);
        for (int64_t row = 0; row < tile->rows; row++)
            widen_row(tile, row, first, depth);
        for (int64_t strip = 0; strip < strips; strip++) {
            if (tile->b.format == FP4_MXFP4)
                fill_panel(tile, strip, first, depth, 1);
            else
                fill_panel(tile, strip, first, depth, 0);
            if (strip % 2 || strip == strips - 1)
                add_panel(tile, depth, tile->sums[strip / 2]);
        }
    }
}

#endif

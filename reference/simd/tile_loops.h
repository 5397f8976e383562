/* The sums of a tile. A block's dot product of doubled codes is a small integer, which byte
 * instructions find for LANES rows of B at once. Times its two scales it has at most 21 bits, so
 * each term reaches the f64 sum without error, whatever the scales are. */
#ifndef FP4_REFERENCE_SIMD_TILE_LOOPS_H
#define FP4_REFERENCE_SIMD_TILE_LOOPS_H

#include "reference/blocks.h"
#include "reference/simd/vectors.h"

enum { BIAS = 12 }; /* added to B's doubled codes: the instructions want one side unsigned */

/* A stretch of LANES rows of B, transposed so that each lane holds four codes of one row. */
typedef struct panel {
    i8s codes[FP4_STRETCH / 8][2]; /* of the low and high nibbles of four bytes */
    f64s scales[FP4_STRETCH / 16][2];
} panel;

typedef struct stretch {
    int64_t first_block, blocks;
    int8_t a_codes[16], b_codes[16]; /* by nibble */
    const double *scale_values;
    uint8_t scale_mask;
} stretch;

/* Reads no more than `available` bytes. */
INLINE i32s load_codes(const uint8_t *from, int64_t available) {
    i32s packed = {0};
    if (available >= VECTOR_BYTES) {
        memcpy(&packed, from, VECTOR_BYTES);
        return packed;
    }
    UNROLLED
    for (int64_t i = 0; i < LANES; i++) {
        int32_t word = 0;
        if (4 * i < available)
            memcpy(&word, from + 4 * i, sizeof word);
        packed[i] = word;
    }
    return packed;
}

INLINE i8s expand(const int8_t table[16], i32s packed, int nibble) {
    return look_up(table, (i8s)(nibble ? packed >> 4 : packed) & 15);
}

INLINE void unpack_row(const stretch *s, const fp4_matrix *a, int64_t row, int64_t size,
                       fp4_unpacked_row *restrict to) {
    const uint8_t *codes = fp4_row_codes(a, row) + s->first_block * size / 2;
    const uint8_t *scales = fp4_row_scales(a, row) + s->first_block;
    int64_t bytes = s->blocks * size / 2;
    int32_t biased[FP4_STRETCH / 8];
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        i32s packed = load_codes(codes + at, bytes - at), running = dot_start(0);
        UNROLLED
        for (int nibble = 0; nibble < 2; nibble++) {
            i8s values = expand(s->a_codes, packed, nibble);
            memcpy(to->codes[nibble] + at, &values, sizeof values);
            running = dot_add(running, (i8s){0} + BIAS, values);
        }
        i32s totals = dot_total(running);
        memcpy(biased + at / 4, &totals, sizeof totals);
    }
    for (int64_t block = 0; block < s->blocks; block++) {
        int32_t offset = 0;
        UNROLLED
        for (int i = 0; i < size / 8; i++)
            offset -= biased[block * (size / 8) + i];
        to->offsets[block] = offset;
        to->scales[block] = s->scale_values[scales[block] & s->scale_mask] / 4;
    }
}

/* Each round moves one bit of the row number into the lane number. */
INLINE void transpose(i32s rows[LANES]) {
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        i32s mixed[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++)
            mixed[i] = interleave(rows[i / 2], rows[i / 2 + LANES / 2], i % 2);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
}

/* A panel reads a few cache lines from each of many rows, which the hardware does not foresee. */
INLINE void prefetch_stretch(const stretch *s, const fp4_matrix *b, int64_t row, int64_t size) {
    if (row >= b->rows)
        return;
    __builtin_prefetch(fp4_row_scales(b, row) + s->first_block, 0, 2);
    for (int64_t at = 0; at < s->blocks * size / 2; at += 64)
        __builtin_prefetch(fp4_row_codes(b, row) + s->first_block * size / 2 + at, 0, 2);
}

/* Lanes past the last row of B repeat it. */
INLINE void unpack_panel(const stretch *s, const fp4_matrix *b, int64_t col, int64_t size,
                         panel *restrict to) {
    const uint8_t *codes[LANES];
    int64_t bytes = s->blocks * size / 2;
    for (int lane = 0; lane < LANES; lane++) {
        int64_t row = fp4_min(col + lane, b->rows - 1);
        const uint8_t *scales = fp4_row_scales(b, row) + s->first_block;
        codes[lane] = fp4_row_codes(b, row) + s->first_block * size / 2;
        prefetch_stretch(s, b, row + FP4_LANES, size);
        for (int64_t block = 0; block < s->blocks; block++)
            to->scales[block][lane / (LANES / 2)][lane % (LANES / 2)] =
                s->scale_values[scales[block] & s->scale_mask];
    }
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        i32s words[LANES];
        UNROLLED
        for (int lane = 0; lane < LANES; lane++)
            words[lane] = load_codes(codes[lane] + at, bytes - at);
        transpose(words);
        UNROLLED
        for (int i = 0; i < 2 * LANES; i++)
            to->codes[at / 4 + i / 2][i % 2] = expand(s->b_codes, words[i / 2], i % 2);
    }
}

/* The rows take turns, so that no instruction waits for the one before. */
INLINE void block_dots(const fp4_unpacked_row *a, int rows, const panel *b, int64_t block, int size,
                       i32s *running) {
    UNROLLED
    for (int r = 0; r < rows; r++)
        running[r] = dot_start(a[r].offsets[block]);
    UNROLLED
    for (int i = 0; i < size / 4; i++) {
        int64_t word = block * (size / 8) + i / 2;
        UNROLLED
        for (int r = 0; r < rows; r++) {
            int32_t four;
            memcpy(&four, a[r].codes[i % 2] + 4 * word, sizeof four);
            running[r] = dot_add(running[r], b->codes[word][i % 2], (i8s)((i32s){0} + four));
        }
    }
}

INLINE void multiply_rows(const stretch *s, const fp4_unpacked_row *a, int rows, const panel *b,
                          int size, double *sums, int64_t stride) {
    f64s held[2 * TILE_ROWS];
    UNROLLED
    for (int64_t i = 0; i < 2L * rows; i++) {
        f64s so_far = {0};
        if (s->first_block > 0)
            memcpy(&so_far, sums + i / 2 * stride + i % 2 * (LANES / 2), sizeof so_far);
        held[i] = so_far;
    }
    for (int64_t block = 0; block < s->blocks; block++) {
        i32s running[TILE_ROWS];
        block_dots(a, rows, b, block, size, running);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            i32s dot = dot_total(running[r]);
            UNROLLED
            for (int half = 0; half < 2; half++)
                held[2 * r + half] =
                    multiply_add(widen(dot, half) * b->scales[block][half],
                                 a[r].scales[block] - (f64s){0}, held[2 * r + half]);
        }
    }
    UNROLLED
    for (int64_t i = 0; i < 2L * rows; i++) {
        f64s total = held[i];
        memcpy(sums + i / 2 * stride + i % 2 * (LANES / 2), &total, sizeof total);
    }
}

INLINE void multiply_stretch(const fp4_tile *tile, const stretch *s, int size) {
    const fp4_product *product = tile->product;
    for (int64_t r = 0; r < tile->rows; r++)
        unpack_row(s, &product->a, tile->row + r, size, &tile->unpacked[r]);
    for (int side = 0; side <= (product->gated != 0); side++) {
        for (int64_t c = 0; c < fp4_round_up(tile->cols, FP4_LANES); c += LANES) {
            panel b;
            unpack_panel(s, &product->b[side], tile->col + c, size, &b);
            double *sums = tile->sums[side] + c;
            int64_t r = 0, stride = tile->stride;
            for (; r + TILE_ROWS <= tile->rows; r += TILE_ROWS)
                multiply_rows(s, tile->unpacked + r, TILE_ROWS, &b, size, sums + r * stride,
                              stride);
            for (; r < tile->rows; r++)
                multiply_rows(s, tile->unpacked + r, 1, &b, size, sums + r * stride, stride);
        }
    }
}

static TARGET void sum_tile(const fp4_tile *tile) {
    const fp4_matrix *a = &tile->product->a;
    int drops_scale_sign = tile->of_magnitudes && a->format == FP4_NVFP4;
    stretch s = {.scale_values = fp4_scale_table(a->format),
                 .scale_mask = drops_scale_sign ? 0x7F : 0xFF};
    for (int code = 0; code < 16; code++) {
        s.a_codes[code] = fp4_doubled_codes[tile->of_magnitudes ? code % 8 : code];
        s.b_codes[code] = (int8_t)(s.a_codes[code] + BIAS);
    }
    do {
        s.blocks =
            fp4_min(FP4_STRETCH / fp4_block_size(a->format), fp4_row_blocks(a) - s.first_block);
        if (a->format == FP4_MXFP4)
            multiply_stretch(tile, &s, 32);
        else
            multiply_stretch(tile, &s, 16);
        s.first_block += s.blocks;
    } while (s.first_block < fp4_row_blocks(a));
}

#endif

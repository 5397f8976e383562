#include "kernels/cpu/panels.h"

#include "kernels/packed_bits.h"
#include "support/sizes.h"

enum { BF16_INFINITY = 0x7F80, HALF_STRIP = FP4_STRIP_ROWS / 2 };

static void clear(fp4_extremes *seen) {
    for (int i = 0; i < FP4_COUNT(seen->least); i++) {
        seen->greatest[i] = 0;
        seen->least[i] = BF16_INFINITY;
    }
}

/* A bf16 has 8 significant bits, so it is a multiple of a power of two above 2^-8 of it. */
static fp4_row_range range_of(const fp4_extremes *seen, int64_t first, int64_t end) {
    int64_t greatest = 0, least = BF16_INFINITY;
    for (int64_t i = first; i < end; i++) {
        greatest = fp4_max(greatest, seen->greatest[i]);
        least = fp4_min(least, seen->least[i]);
    }
    double largest = fp4_bf16_value((uint16_t)greatest);
    return (fp4_row_range){largest, 0x1p8 * largest / fp4_bf16_value((uint16_t)least)};
}

void fp4_panel_tile_sum(fp4_isa isa, fp4_panel_tile *tile) {
    static void (*const loops[FP4_ISA_COUNT])(fp4_panel_tile *) = {
        fp4_add_panels_portable,
#ifdef __x86_64__
        fp4_add_panels_avx2,
        fp4_add_panels_avx512,
#endif
    };
    if (tile->cols < FP4_PANEL_COLS) /* its second half is multiplied all the same */
        memset(tile->panel, 0, sizeof tile->panel);
    for (int64_t col = 0; col < tile->cols; col += FP4_PANEL_COLS)
        memset(tile->sums[col / FP4_PANEL_COLS], 0, (size_t)tile->rows * sizeof **tile->sums);
    for (int64_t strip = 0; strip < tile->cols / FP4_STRIP_ROWS; strip++)
        for (int odd = 0; odd < 2; odd++)
            clear(&tile->of_strips[strip][odd]);
    for (int64_t row = 0; row < tile->rows; row++)
        clear(&tile->of_rows[row]);
    loops[isa](tile);
    for (int64_t row = 0; row < tile->rows; row++)
        tile->row_ranges[row] = range_of(&tile->of_rows[row], 0, HALF_STRIP);
}

fp4_strip_epilogue fp4_strip_epilogue_of(const fp4_panel_tile *tile, int64_t col,
                                         const fp4_tensor_scale scales[2]) {
    const fp4_packed_matrix *b = &tile->b;
    const uint8_t *shifts = b->packed + fp4_packed_bytes(b->format, b->rows, b->cols) - b->rows;
    int is_mx = b->format == FP4_MXFP4;
    fp4_estimate factors[2] = {fp4_estimate_of_scale(scales[0]), fp4_estimate_of_scale(scales[1])};
    fp4_strip_epilogue strip = {.tile = tile, .col = col};
    for (int i = 0; i < FP4_STRIP_ROWS; i++) {
        fp4_row_range range =
            range_of(&tile->of_strips[col / FP4_STRIP_ROWS][i % 2], i / 2, i / 2 + 1);
        double shift = fp4_shift_factor(is_mx ? shifts[tile->first_col + col + i] : FP4_NV_SHIFT);
        strip.factors[i] = factors[i % 2].value * shift;
        strip.factor_errors[i] = factors[i % 2].error * shift;
        /* Codes go up to 6 in steps of a half, and a scale has 1 or 4 of a bf16's 8 bits. */
        strip.largest[i] = 6 * 0x1p-126 * range.largest * fabs(strip.factors[i]);
        strip.spans[i] = 12 * range.span / (is_mx ? 256 : 16);
    }
    return strip;
}

/* No partial sum is above K times the largest product. If that is under 2^52 of the products'
 * common step, no addition rounds. Otherwise each loses at most 2^-53 of it. */
void fp4_strip_estimate(const fp4_strip_epilogue *strip, int64_t row, double *restrict values,
                        double *restrict errors) {
    const fp4_panel_tile *tile = strip->tile;
    const double *sums = &tile->sums[strip->col / FP4_PANEL_COLS][row][strip->col % FP4_PANEL_COLS];
    double k = (double)tile->b.cols, additions = FP4_PANEL_DEPTH + k / FP4_PANEL_DEPTH;
    double span = k * tile->row_ranges[row].span;
    double loss = additions * 0x1p-51 * k * tile->row_ranges[row].largest;
    for (int i = 0; i < FP4_STRIP_ROWS; i++) {
        double sum = sums[i % 2 * HALF_STRIP + i / 2], bias = strip->biases[i];
        double scaled = sum * strip->factors[i], value = scaled + bias + 0; /* zero is +0 */
        double error = fabs(sum) * strip->factor_errors[i] +
                       (span * strip->spans[i] < 0x1p52 ? 0 : loss * strip->largest[i]);
        int is_exact = error == 0 && value - scaled == bias && value - bias == scaled;
        values[i] = value;
        errors[i] = is_exact || !isfinite(value) ? 0 : error + fabs(value) * 0x1p-50;
    }
}

fp4_matrix fp4_unpack_strip(fp4_panel_tile *tile, int64_t row, int64_t index, int64_t count) {
    const fp4_packed_matrix *b = &tile->b;
    int64_t codes = FP4_STRIP_ROWS * b->cols / 2, scales = 2 * codes / fp4_block_size(b->format);
    uint8_t *data = (uint8_t *)(tile + 1), *after = data + count * codes;
    fp4_matrix plain = {b->format, FP4_STRIP_ROWS, b->cols, data, after, {FP4_UNSCALED, 1}};
    (void)fp4_unpack(&plain, (fp4_row_order){0}, row, b->rows, b->packed, data + index * codes,
                     after + index * scales, NULL); /* a valid task has valid strips */
    plain.rows *= count;
    return plain;
}

int64_t fp4_panel_scratch_bytes(int64_t plain_cols) {
    int64_t plain = FP4_STRIP_ROWS * (plain_cols / 2 + plain_cols / 16);
    return (int64_t)sizeof(fp4_panel_tile) + fp4_round_up(plain, _Alignof(fp4_panel_tile));
}

int64_t fp4_panel_tile_cols(int64_t cols, int64_t tiles) {
    return fp4_min(fp4_round_up(fp4_divide_up(cols, tiles), FP4_PANEL_COLS), FP4_PANEL_TILE_COLS);
}

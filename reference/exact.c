/* The definition of one output of an FP4 by FP4 product: exact sums, rounded once. */
#include "reference/gemm.h"

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "reference/ratio.h"

static int doubled_dot(const uint8_t *a, const uint8_t *b, int64_t bytes) {
    int dot = 0;
    for (int64_t i = 0; i < bytes; i++)
        dot += fp4_doubled_codes[a[i] & 15] * fp4_doubled_codes[b[i] & 15] +
               fp4_doubled_codes[a[i] >> 4] * fp4_doubled_codes[b[i] >> 4];
    return dot;
}

/* Returns 0 if a scale is NaN. Each bin takes the terms of 8 shifts, which stay under 2^27. */
static int sum_blocks(const fp4_matrix *a, int64_t row, const fp4_matrix *b, int64_t col,
                      fp4_wide *sum) {
    const double *scale_values = fp4_scale_table(a->format);
    int64_t bytes = fp4_block_size(a->format) / 2, bins[64] = {0};
    for (int64_t i = 0; i < fp4_row_blocks(a); i++) {
        uint8_t a_byte = fp4_row_scales(a, row)[i], b_byte = fp4_row_scales(b, col)[i];
        if (isnan(scale_values[a_byte]) || isnan(scale_values[b_byte]))
            return 0;
        fp4_scale_parts s = fp4_split_scale(a->format, a_byte),
                        t = fp4_split_scale(a->format, b_byte);
        int64_t dot = doubled_dot(fp4_row_codes(a, row) + i * bytes,
                                  fp4_row_codes(b, col) + i * bytes, bytes);
        int shift = s.shift + t.shift;
        bins[shift / 8] += dot * s.significand * t.significand * (1 << shift % 8);
    }
    int unit = a->format == FP4_MXFP4 ? -256 : -20; /* two half codes and two least steps */
    fp4_wide_set_bins(sum, bins, FP4_COUNT(bins), unit, 8);
    return 1;
}

static int scaled_sum(const fp4_matrix *a, int64_t row, const fp4_matrix *b, int64_t col,
                      fp4_ratio *sum) {
    if (!sum_blocks(a, row, b, col, &sum->numerator))
        return 0;
    fp4_wide_scale(&sum->numerator, fp4_scales_that(FP4_MULTIPLIES, a, b));
    sum->divisors[0] = fp4_scale_that(FP4_DIVIDES, a);
    sum->divisors[1] = fp4_scale_that(FP4_DIVIDES, b);
    return 1;
}

float fp4_gemm_at(const fp4_product *product, int64_t row, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_ratio x, y;
    if (!scaled_sum(&product->a, row, &product->b[0], col, &x) ||
        (product->gated && !scaled_sum(&product->a, row, &product->b[1], col, &y)))
        return NAN;
    fp4_encoding to = fp4_dtype_encoding(product->out_type);
    return fp4_dtype_value(product->out_type, fp4_ratio_round(to, &x, product->gated ? &y : NULL));
}

/* The definition of one output. Sums are exact; an f64 estimate of the result leaves at most two
 * candidates; and an exact comparison with their midpoint picks one. */
#include "reference/gemm.h"

#include "reference/blocks.h"
#include "reference/estimate.h"
#include "reference/rounding.h"
#include "reference/wide.h"

/* A finite scale is significand * 2^shift of its format's least step. */
typedef struct scale_parts {
    int significand, shift;
} scale_parts;

static scale_parts split_scale(fp4_format format, uint8_t byte) {
    if (format == FP4_MXFP4)
        return (scale_parts){1, byte};
    int field = byte >> 3 & 15, significand = (byte & 7) + (field ? 8 : 0);
    return (scale_parts){byte & 0x80 ? -significand : significand, field ? field - 1 : 0};
}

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
        scale_parts s = split_scale(a->format, a_byte), t = split_scale(a->format, b_byte);
        int64_t dot = doubled_dot(fp4_row_codes(a, row) + i * bytes,
                                  fp4_row_codes(b, col) + i * bytes, bytes);
        int shift = s.shift + t.shift;
        bins[shift / 8] += dot * s.significand * t.significand * (1 << shift % 8);
    }
    int unit = a->format == FP4_MXFP4 ? -256 : -20; /* two half codes and two least steps */
    fp4_wide_set(sum, 0, 0);
    for (int i = 0; i < FP4_COUNT(bins); i++) {
        if (bins[i] != 0) {
            fp4_wide term;
            fp4_wide_set(&term, bins[i], unit + 8 * i);
            fp4_wide_add(sum, &term);
        }
    }
    return 1;
}

/* A sum with its tensor scales: numerator / (divisors[0] * divisors[1]). */
typedef struct ratio {
    fp4_wide numerator;
    float divisors[2];
} ratio;

static int scaled_sum(const fp4_matrix *a, int64_t row, const fp4_matrix *b, int64_t col,
                      ratio *sum) {
    if (!sum_blocks(a, row, b, col, &sum->numerator))
        return 0;
    fp4_wide_scale(&sum->numerator, fp4_scales_that(FP4_MULTIPLIES, a, b));
    sum->divisors[0] = fp4_scale_that(FP4_DIVIDES, a);
    sum->divisors[1] = fp4_scale_that(FP4_DIVIDES, b);
    return 1;
}

static double denominator(const ratio *x) {
    return (double)x->divisors[0] * x->divisors[1];
}

static fp4_estimate estimate_ratio(const ratio *x) {
    if (x->numerator.sign == 0)
        return (fp4_estimate){0, 0};
    double value = fp4_wide_estimate(&x->numerator) / denominator(x);
    return (fp4_estimate){value, fabs(value) * 0x1p-49};
}

/* The sign of |x| - midpoint, or with a `y`, of |silu(x) y| - midpoint. The second is the sign of
 * (|x y| - midpoint) - midpoint e^-x, which is never 0, since e^-x is irrational. */
static int side_of(double midpoint, const ratio *x, const ratio *y) {
    fp4_wide excess = x->numerator, bar;
    fp4_wide_set_double(&bar, midpoint);
    fp4_wide_scale(&bar, fabs(denominator(x)));
    if (y) {
        fp4_wide_multiply(&excess, &y->numerator);
        fp4_wide_scale(&bar, fabs(denominator(y)));
    }
    excess.sign *= excess.sign;
    fp4_wide_subtract(&excess, &bar);
    if (!y)
        return excess.sign;
    if (excess.sign <= 0)
        return -1;
    if (estimate_ratio(x).value > 2048) /* e^-x is under the last bit that the excess can have */
        return 1;
    fp4_wide decay = x->numerator;
    fp4_wide_divide(&decay, -x->divisors[0]);
    fp4_wide_divide(&decay, x->divisors[1]);
    fp4_wide_exp(&decay);
    fp4_wide_multiply(&bar, &decay);
    fp4_wide_subtract(&excess, &bar);
    return excess.sign;
}

static uint32_t round_once(fp4_encoding to, const ratio *x, const ratio *y) {
    fp4_estimate near = estimate_ratio(x);
    if (y)
        near = fp4_estimate_gate(near, estimate_ratio(y));
    uint32_t sign = signbit(near.value) ? to.sign : 0;
    uint32_t below = fp4_encode(to, fabs(near.value) - near.error);
    uint32_t above = fp4_encode(to, fabs(near.value) + near.error);
    if (below == above)
        return sign | below;
    double midpoint = (fp4_decode_magnitude(to, below) + fp4_decode_magnitude(to, above)) / 2;
    int side = side_of(midpoint, x, y);
    if (side == 0)
        return sign | fp4_encode(to, midpoint);
    return sign | (side < 0 ? below : above);
}

float fp4_gemm_at(const fp4_product *product, int64_t row, int64_t col) {
    ratio x, y;
    if (!scaled_sum(&product->a, row, &product->b[0], col, &x) ||
        (product->gated && !scaled_sum(&product->a, row, &product->b[1], col, &y)))
        return NAN;
    fp4_encoding to = fp4_dtype_encoding(product->out_type);
    return fp4_dtype_value(product->out_type, round_once(to, &x, product->gated ? &y : NULL));
}

/* The definition of a weight-only product. */
#include "reference/linear_sums.h"

#include <inttypes.h>

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "reference/gemm.h"
#include "reference/tiles.h"
#include "support/sizes.h"

#define MAX_K (INT64_C(1) << 26) /* the definition's 64-bit bins hold this many */

static fp4_status validate_floats(const char *name, const fp4_floats *floats, fp4_error *error) {
    if ((unsigned)floats->type > FP4_F32)
        return fp4_fail(error, FP4_INVALID, "%s is bf16, f16 or f32, not %s", name,
                        fp4_dtype_name(floats->type));
    if (!fp4_size_fits(floats->rows, floats->cols))
        return fp4_fail(error, FP4_INVALID, "%s cannot be %" PRId64 "x%" PRId64, name, floats->rows,
                        floats->cols);
    if (!floats->values && floats->rows > 0 && floats->cols > 0)
        return fp4_fail(error, FP4_INVALID, "the values of %s are missing", name);
    return FP4_OK;
}

static fp4_status validate_band_ends(const fp4_bands *bands, int64_t rows, fp4_error *error) {
    if (!bands->ends && rows % bands->count != 0)
        return fp4_fail(error, FP4_INVALID,
                        "%" PRId64 " tensor scales do not cut %" PRId64 " rows into equal bands",
                        bands->count, rows);
    for (int64_t i = 0; bands->ends && i < bands->count; i++)
        if (bands->ends[i] < (i ? bands->ends[i - 1] : 0) ||
            (i == bands->count - 1 && bands->ends[i] != rows))
            return fp4_fail(error, FP4_INVALID,
                            "the bands' ends must ascend to %" PRId64 ", but band %" PRId64
                            " ends at %" PRId64,
                            rows, i, bands->ends[i]);
    return FP4_OK;
}

static fp4_status validate_weights(fp4_matrix b, const fp4_bands *bands, fp4_error *error) {
    if (bands->count == 0)
        return fp4_matrix_validate(&b, error);
    if (bands->count < 0 || !bands->values)
        return fp4_fail(error, FP4_INVALID, "the bands' tensor scales are missing");
    if (b.tensor_scale.scaling == FP4_UNSCALED)
        return fp4_fail(error, FP4_INVALID, "the bands' tensor scales must multiply or divide");
    for (int64_t i = 0; i < bands->count; i++) {
        b.tensor_scale.value = bands->values[i];
        FP4_TRY(fp4_matrix_validate(&b, error));
    }
    return validate_band_ends(bands, b.rows, error);
}

fp4_status fp4_linear_validate(const fp4_linear *linear, fp4_error *error) {
    const fp4_floats *a = &linear->a, *bias = &linear->bias;
    const fp4_matrix *b = &linear->b;
    fp4_error cause;
    FP4_TRY(validate_floats("A", a, error));
    if (fp4_matrix_validate(&(fp4_matrix){.tensor_scale = linear->a_scale}, &cause) != FP4_OK)
        return fp4_fail(error, FP4_INVALID, "A: %s", cause.text);
    if (validate_weights(*b, &linear->bands, &cause) != FP4_OK)
        return fp4_fail(error, FP4_INVALID, "B: %s", cause.text);
    if (a->cols != b->cols)
        return fp4_fail(error, FP4_INVALID, "K is %" PRId64 " in A, but %" PRId64 " in B", a->cols,
                        b->cols);
    if (bias->values)
        FP4_TRY(validate_floats("the bias", bias, error));
    if (bias->values && (bias->rows * bias->cols != b->rows || (bias->rows > 1 && bias->cols > 1)))
        return fp4_fail(error, FP4_INVALID,
                        "the bias is %" PRId64 "x%" PRId64 ", but must be a vector of N = %" PRId64,
                        bias->rows, bias->cols, b->rows);
    return fp4_output_validate(a->rows, b->rows, a->cols, MAX_K, linear->out_type, error);
}

fp4_status fp4_linear_of_product(const fp4_product *product, float *values, fp4_linear *linear,
                                 fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    const fp4_matrix *a = &product->a;
    FP4_TRY(fp4_product_validate(product, error));
    if (product->gated)
        return fp4_fail(error, FP4_INVALID, "a product with a second B takes no bias");
    for (int64_t row = 0; row < a->rows; row++)
        fp4_matrix_values(a, row, 0, a->cols, values + row * a->cols);
    for (int64_t i = 0; i < a->rows * a->cols; i++)
        if (isinf(values[i]))
            return fp4_fail(error, FP4_INVALID, "with a bias, A's values must be under 2^128");
    *linear = (fp4_linear){.a = {FP4_F32, a->rows, a->cols, values},
                           .b = product->b[0],
                           .out_type = product->out_type,
                           .a_scale = a->tensor_scale};
    return FP4_OK;
}

static int64_t band_of(const fp4_bands *bands, int64_t rows, int64_t row) {
    if (!bands->ends)
        return row / (rows / bands->count);
    int64_t first = 0, last = bands->count - 1;
    while (first < last) {
        int64_t middle = (first + last) / 2;
        if (row < bands->ends[middle])
            last = middle;
        else
            first = middle + 1;
    }
    return first;
}

fp4_tensor_scale fp4_linear_scale(const fp4_linear *linear, int64_t col) {
    fp4_tensor_scale scale = linear->b.tensor_scale;
    if (linear->bands.count > 0)
        scale.value = linear->bands.values[band_of(&linear->bands, linear->b.rows, col)];
    return scale;
}

float fp4_linear_bias(const fp4_linear *linear, int64_t col) {
    return linear->bias.values ? fp4_load(linear->bias.type, linear->bias.values, col) : 0;
}

/* A finite f32 is significand * 2^shift of its least step, 2^-149. */
static fp4_scale_parts split_float(float value) {
    uint32_t bits = fp4_float_bits(value);
    int field = (int)(bits >> 23 & 0xFF);
    int significand = (int)(bits & 0x7FFFFF) + (field ? 1 << 23 : 0);
    return (fp4_scale_parts){bits >> 31 ? -significand : significand, field ? field - 1 : 0};
}

/* Sets `sum` to that of the finite products, and returns that of the others. Each bin takes the
 * terms of 4 shifts, which stay under 2^35. */
static double sum_products(const fp4_linear *linear, int64_t row, int64_t col, fp4_wide *sum) {
    const fp4_matrix *b = &linear->b;
    const uint8_t *codes = fp4_row_codes(b, col);
    int64_t size = fp4_block_size(b->format), bins[128] = {0};
    double not_finite = 0;
    for (int64_t block = 0; block < fp4_row_blocks(b); block++) {
        uint8_t byte = fp4_row_scales(b, col)[block];
        double scale = fp4_scale_table(b->format)[byte];
        fp4_scale_parts s = fp4_split_scale(b->format, byte);
        for (int64_t k = block * size; k < (block + 1) * size; k++) {
            float a = fp4_load(linear->a.type, linear->a.values, row * b->cols + k);
            int64_t code = (int64_t)fp4_doubled_codes[codes[k / 2] >> k % 2 * 4 & 15];
            fp4_scale_parts t = split_float(a);
            int shift = s.shift + t.shift;
            if (isfinite(a) && isfinite(scale))
                bins[shift / 4] += code * s.significand * t.significand * (1 << shift % 4);
            else
                not_finite += a * ((double)code * scale);
        }
    }
    int unit = -149 + (b->format == FP4_MXFP4 ? -128 : -10); /* and half a code's least step */
    fp4_wide_set_bins(sum, bins, FP4_COUNT(bins), unit, 4);
    return not_finite;
}

double fp4_linear_exact(const fp4_linear *linear, int64_t row, int64_t col, fp4_ratio *exact) {
    fp4_matrix a = {.tensor_scale = linear->a_scale},
               b = {.tensor_scale = fp4_linear_scale(linear, col)};
    float bias = fp4_linear_bias(linear, col);
    double not_finite =
        sum_products(linear, row, col, &exact->numerator) * fp4_linear_factor(linear, col).value;
    if (!isfinite(not_finite + bias))
        return not_finite + bias;
    fp4_wide offset;
    fp4_wide_set_double(&offset, bias);
    fp4_wide_scale(&offset, fp4_scales_that(FP4_DIVIDES, &a, &b));
    fp4_wide_scale(&exact->numerator, fp4_scales_that(FP4_MULTIPLIES, &a, &b));
    fp4_wide_add(&exact->numerator, &offset);
    exact->divisors[0] = fp4_scale_that(FP4_DIVIDES, &b);
    exact->divisors[1] = fp4_scale_that(FP4_DIVIDES, &a);
    return 0;
}

float fp4_linear_at(const fp4_linear *linear, int64_t row, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_ratio exact;
    double not_finite = fp4_linear_exact(linear, row, col, &exact);
    if (not_finite != 0)
        return isnan(not_finite) ? NAN : (float)not_finite;
    fp4_encoding to = fp4_dtype_encoding(linear->out_type);
    return fp4_dtype_value(linear->out_type, fp4_ratio_round(to, &exact, NULL));
}

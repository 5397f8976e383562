#include "tests/reference/oracle.h"

#include <math.h>
#include <mpfr.h>

#include "tests/reference/support.h"

static double element(const fp4_matrix *matrix, int64_t row, int64_t col) {
    static const double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    int64_t index = row * matrix->cols + col;
    int code = matrix->data[index / 2] >> index % 2 * 4 & 15;
    double value = code < 8 ? magnitudes[code] : -magnitudes[code - 8];
    if (matrix->format == FP4_MXFP4)
        return matrix->scales[index / 32] == 255 ? NAN
                                                 : ldexp(value, matrix->scales[index / 32] - 127);
    int byte = matrix->scales[index / 16], c = byte % 128;
    double scale = c < 8 ? c / 512.0 : ldexp(8 + c % 8, c / 8 - 10);
    return c == 127 ? NAN : value * (byte < 128 ? scale : -scale);
}

static void apply_tensor_scale(mpq_t x, const fp4_matrix *matrix) {
    mpq_t scale;
    mpq_init(scale);
    mpq_set_d(scale, matrix->tensor_scale.value);
    if (matrix->tensor_scale.scaling == FP4_MULTIPLIES)
        mpq_mul(x, x, scale);
    if (matrix->tensor_scale.scaling == FP4_DIVIDES)
        mpq_div(x, x, scale);
    mpq_clear(scale);
}

/* Returns 0 for NaN. */
static int exact_sum(mpq_t sum, const fp4_matrix *a, int64_t row, const fp4_matrix *b,
                     int64_t col) {
    mpfr_t total;
    mpfr_init2(total, 640);
    mpfr_set_zero(total, 1);
    for (int64_t k = 0; k < a->cols; k++)
        FP4_REQUIRE(mpfr_add_d(total, total, element(a, row, k) * element(b, col, k), MPFR_RNDN) ==
                        0,
                    "the oracle's sum rounded");
    int is_number = !mpfr_nan_p(total);
    if (is_number)
        mpfr_get_q(sum, total);
    mpfr_clear(total);
    apply_tensor_scale(sum, a);
    apply_tensor_scale(sum, b);
    return is_number;
}

/* `beyond` is the sign of the true value minus `x`, which is too small to matter but in a tie. */
static float round_to(fp4_dtype type, mpfr_t x, int beyond) {
    static const struct {
        int precision, least_step, overflow;
    } types[] = {
        [FP4_BF16] = {8, -133, 128}, [FP4_F16] = {11, -24, 16}, [FP4_F32] = {24, -149, 128}};
    if (beyond > 0)
        mpfr_nextabove(x);
    if (beyond < 0)
        mpfr_nextbelow(x);
    if (mpfr_zero_p(x))
        return mpfr_signbit(x) ? -0.0F : 0.0F;
    long step = mpfr_get_exp(x) - types[type].precision;
    step = step > types[type].least_step ? step : types[type].least_step;
    mpfr_div_2si(x, x, step, MPFR_RNDN);
    mpfr_roundeven(x, x);
    double rounded = ldexp(mpfr_get_d(x, MPFR_RNDN), (int)step);
    return (float)(fabs(rounded) >= ldexp(1, types[type].overflow) ? copysign(INFINITY, rounded)
                                                                   : rounded);
}

/* x y / (1 + e^-x), or plain x without a y. 4000 bits hold any tie of the plain kind exactly. */
static float round_result(fp4_dtype type, mpq_t x, mpq_t y) {
    mpfr_t result, decay;
    mpfr_inits2(4000, result, decay, (mpfr_ptr)0);
    int beyond = 0;
    if (y) {
        mpfr_set_q(decay, x, MPFR_RNDN);
        mpq_mul(x, x, y);
    }
    mpfr_set_q(result, x, MPFR_RNDN);
    if (y && !mpfr_zero_p(result)) {
        beyond = mpfr_cmp_si(decay, 2500) > 0 ? -mpfr_sgn(result) : 0; /* e^-x is under our bits */
        mpfr_neg(decay, decay, MPFR_RNDN);
        mpfr_exp(decay, decay, MPFR_RNDN);
        mpfr_add_ui(decay, decay, 1, MPFR_RNDN);
        mpfr_div(result, result, decay, MPFR_RNDN);
    }
    float rounded = round_to(type, result, beyond);
    mpfr_clears(result, decay, (mpfr_ptr)0);
    return rounded;
}

float oracle_output(const fp4_product *product, int64_t row, int64_t col) {
    mpq_t x, y;
    mpq_inits(x, y, (mpq_ptr)0);
    float result = NAN;
    if (exact_sum(x, &product->a, row, &product->b[0], col) &&
        (!product->gated || exact_sum(y, &product->a, row, &product->b[1], col)))
        result = round_result(product->out_type, x, product->gated ? y : NULL);
    mpq_clears(x, y, (mpq_ptr)0);
    return result;
}

float oracle_linear(const fp4_linear *linear, int64_t row, int64_t col) {
    fp4_matrix b = linear->b;
    for (int64_t i = linear->bands.count - 1; i >= 0; i--)
        if (col <
            (linear->bands.ends ? linear->bands.ends[i] : (i + 1) * b.rows / linear->bands.count))
            b.tensor_scale.value = linear->bands.values[i];
    double bias = linear->bias.values ? fp4_load(linear->bias.type, linear->bias.values, col) : 0;
    mpfr_t total;
    mpfr_init2(total, 640);
    mpfr_set_zero(total, 1);
    for (int64_t k = 0; k < b.cols; k++) {
        double a = fp4_load(linear->a.type, linear->a.values, row * b.cols + k);
        FP4_REQUIRE(mpfr_add_d(total, total, a * element(&b, col, k), MPFR_RNDN) == 0,
                    "the oracle's sum rounded");
    }
    double sign = b.tensor_scale.scaling == FP4_UNSCALED ? 1 : b.tensor_scale.value;
    sign *= linear->a_scale.scaling == FP4_UNSCALED ? 1 : linear->a_scale.value;
    float result = (float)(mpfr_get_d(total, MPFR_RNDN) * sign + bias);
    if (mpfr_number_p(total) && isfinite(bias)) {
        mpq_t x, offset;
        mpq_inits(x, offset, (mpq_ptr)0);
        mpfr_get_q(x, total);
        apply_tensor_scale(x, &b);
        apply_tensor_scale(x, &(fp4_matrix){.tensor_scale = linear->a_scale});
        mpq_set_d(offset, bias);
        mpq_add(x, x, offset);
        result = round_result(linear->out_type, x, NULL);
        mpq_clears(x, offset, (mpq_ptr)0);
    }
    mpfr_clear(total);
    return result;
}

float oracle_element(const fp4_matrix *matrix, int64_t row, int64_t col, fp4_dtype type) {
    if (isnan(element(matrix, row, col)))
        return NAN;
    mpq_t x;
    mpq_init(x);
    mpq_set_d(x, element(matrix, row, col));
    apply_tensor_scale(x, matrix);
    float result = round_result(type, x, NULL);
    mpq_clear(x);
    return result;
}

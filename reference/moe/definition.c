/* The definition of a layer, a value at a time, in wide numbers. */
#include "reference/float_mode.h"
#include "reference/linear_sums.h"
#include "reference/moe/parts.h"

/* An output of one product. It has no second divisor. */
typedef struct exact_value {
    fp4_ratio ratio;
    double not_finite; /* its NaN or Inf, or else 0 */
} exact_value;

static exact_value product_at(const fp4_moe *moe, const fp4_experts *stack, int64_t expert,
                              int64_t row, fp4_floats a) {
    fp4_linear linear = fp4_expert_row(moe, stack, expert, row, a);
    exact_value value;
    value.not_finite = fp4_linear_exact(&linear, 0, 0, &value.ratio);
    return value;
}

static double roughly(const exact_value *value) {
    return value->not_finite != 0 ? value->not_finite : fp4_ratio_estimate(&value->ratio).value;
}

static void add_number(exact_value *value, float number) {
    if (value->not_finite != 0)
        return;
    fp4_wide term;
    fp4_wide_set_double(&term, (double)number * value->ratio.divisors[0]);
    fp4_wide_add(&value->ratio.numerator, &term);
}

/* Cuts the value off at `bound`: from above if `side` is 1, and from below if it is -1. */
static void cut_off(exact_value *value, float bound, int side) {
    if (isinf(bound))
        return;
    exact_value excess = *value;
    add_number(&excess, -bound);
    if (!(side * roughly(&excess) > 0))
        return;
    *value = (exact_value){.ratio.divisors = {1, 1}};
    add_number(value, bound);
}

static uint32_t round_square(exact_value *value) {
    if (value->not_finite != 0)
        return fp4_encode(fp4_dtype_encoding(FP4_BF16), value->not_finite);
    fp4_wide_multiply(&value->ratio.numerator, &value->ratio.numerator);
    value->ratio.divisors[1] = value->ratio.divisors[0];
    return fp4_ratio_round(fp4_dtype_encoding(FP4_BF16), &value->ratio, NULL);
}

uint16_t fp4_moe_hidden_at(const fp4_moe *moe, int64_t token, int64_t expert, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_encoding to = fp4_dtype_encoding(FP4_BF16);
    fp4_gate_rows rows = fp4_moe_gate_rows(moe, col);
    fp4_floats x = fp4_floats_row(moe->x, token);
    exact_value up = product_at(moe, &moe->gate_up, expert, rows.up, x);
    if (moe->activation == FP4_RELU2) {
        cut_off(&up, 0, -1);
        return (uint16_t)round_square(&up);
    }
    exact_value gate = product_at(moe, &moe->gate_up, expert, rows.gate, x);
    cut_off(&gate, fp4_moe_limit(moe), 1);
    cut_off(&up, fp4_moe_limit(moe), 1);
    cut_off(&up, -fp4_moe_limit(moe), -1);
    if (moe->activation == FP4_GPT_OSS) { /* which is silu(alpha g) (u + 1) / alpha */
        fp4_wide_scale(&gate.ratio.numerator, FP4_GPT_OSS_ALPHA);
        add_number(&up, 1);
        up.ratio.divisors[1] = FP4_GPT_OSS_ALPHA;
    }
    if (gate.not_finite != 0 || up.not_finite != 0)
        return (uint16_t)fp4_encode(to, fp4_silu(roughly(&gate)) * roughly(&up));
    return (uint16_t)fp4_ratio_round(to, &gate.ratio, &up.ratio);
}

/* The experts' outputs are added over the product of their divisors, which FP4_MAX_TOP keeps within
 * a wide number. Dividing by them is then exact at a midpoint, and never reaches one otherwise. */
float fp4_moe_at(const fp4_moe *moe, const uint16_t *hidden, int64_t token, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_floats h = {FP4_BF16, moe->top, fp4_moe_width(moe), hidden};
    fp4_ratio sum = {.divisors = {1, 1}};
    float divisors[FP4_MAX_TOP];
    int count = 0;
    double not_finite = 0;
    for (int64_t slot = 0, pair = token * moe->top; slot < moe->top; slot++, pair++) {
        if (moe->ids[pair] < 0)
            continue;
        exact_value term =
            product_at(moe, &moe->down, moe->ids[pair], col, fp4_floats_row(h, slot));
        if (term.not_finite != 0 || !isfinite(moe->weights[pair])) {
            not_finite += moe->weights[pair] * roughly(&term);
            continue;
        }
        fp4_wide_scale(&term.ratio.numerator, moe->weights[pair]);
        for (int i = 0; i < count; i++)
            fp4_wide_scale(&term.ratio.numerator, divisors[i]);
        fp4_wide_scale(&sum.numerator, term.ratio.divisors[0]);
        fp4_wide_add(&sum.numerator, &term.ratio.numerator);
        if (term.ratio.divisors[0] != 1)
            divisors[count++] = term.ratio.divisors[0];
    }
    if (not_finite != 0)
        return isnan(not_finite) ? NAN : (float)not_finite;
    for (int i = 0; i < count; i++)
        fp4_wide_divide(&sum.numerator, divisors[i]);
    fp4_encoding to = fp4_dtype_encoding(moe->out_type);
    return fp4_dtype_value(moe->out_type, fp4_ratio_round(to, &sum, NULL));
}

#include "tests/moe/oracle.h"

#include <math.h>
#include <mpfr.h>

#include "tests/reference/oracle.h"
#include "tests/reference/support.h"

static void apply(void (*operation)(mpq_ptr, mpq_srcptr, mpq_srcptr), mpq_t x, double number) {
    mpq_t y;
    mpq_init(y);
    mpq_set_d(y, number);
    operation(x, x, y);
    mpq_clear(y);
}

static void product(mpq_t sum, const fp4_experts *stack, int64_t row, int64_t scale,
                    const float *a) {
    fp4_matrix plain = stack->matrix;
    plain.tensor_scale.scaling = FP4_UNSCALED;
    mpq_set_ui(sum, 0, 1);
    for (int64_t k = 0; k < plain.cols; k++)
        apply(mpq_add, sum, (double)a[k] * oracle_element(&plain, row, k, FP4_F32));
    fp4_tensor_scale given = stack->matrix.tensor_scale;
    if (given.scaling != FP4_UNSCALED)
        apply(given.scaling == FP4_DIVIDES ? mpq_div : mpq_mul, sum,
              stack->scales ? stack->scales[scale] : given.value);
    if (stack->bias.values)
        apply(mpq_add, sum, fp4_load(stack->bias.type, stack->bias.values, row));
}

static float round_to(fp4_dtype type, mpq_t x) {
    static const struct {
        int precision, least, most;
    } types[] = {
        [FP4_BF16] = {8, -132, 128}, [FP4_F16] = {11, -23, 16}, [FP4_F32] = {24, -148, 128}};
    mpfr_exp_t least = mpfr_get_emin(), most = mpfr_get_emax();
    mpfr_t rounded;
    mpfr_init2(rounded, types[type].precision);
    int side = mpfr_set_q(rounded, x, MPFR_RNDN);
    mpfr_set_emin(types[type].least);
    mpfr_set_emax(types[type].most);
    mpfr_subnormalize(rounded, mpfr_check_range(rounded, side, MPFR_RNDN), MPFR_RNDN);
    float result = mpfr_get_flt(rounded, MPFR_RNDN);
    mpfr_clear(rounded);
    mpfr_set_emin(least);
    mpfr_set_emax(most);
    return result;
}

static void clamp(mpq_t x, double low, double high) {
    mpq_t bound;
    mpq_init(bound);
    for (int side = -1; side <= 1; side += 2) {
        if (isinf(side < 0 ? low : high))
            continue;
        mpq_set_d(bound, side < 0 ? low : high);
        if (side < 0 ? mpq_cmp(x, bound) < 0 : mpq_cmp(x, bound) > 0)
            mpq_set(x, bound);
    }
    mpq_clear(bound);
}

/* Times sigmoid(alpha x). The denominator is rounded up, so that it is never just 1. */
static void times_sigmoid(mpq_t x, double alpha) {
    mpfr_t t;
    mpq_t denominator;
    mpfr_init2(t, 600);
    mpq_init(denominator);
    mpfr_set_q(t, x, MPFR_RNDN);
    mpfr_mul_d(t, t, -alpha, MPFR_RNDN);
    if (mpfr_cmp_si(t, 2000) > 0)
        mpfr_set_si(t, 2000, MPFR_RNDN);
    mpfr_exp(t, t, MPFR_RNDU);
    mpfr_add_ui(t, t, 1, MPFR_RNDU);
    mpfr_get_q(denominator, t);
    mpq_div(x, x, denominator);
    mpfr_clear(t);
    mpq_clear(denominator);
}

static float hidden_at(const fp4_moe *moe, const float *x, int64_t expert, int64_t col) {
    const fp4_experts *stack = &moe->gate_up;
    int64_t width = moe->down.matrix.cols, scale = expert * stack->bands;
    int is_oss = moe->activation == FP4_GPT_OSS;
    double usual = is_oss ? 7 : INFINITY, limit = moe->limit > 0 ? moe->limit : usual;
    mpq_t gate, up;
    mpq_inits(gate, up, (mpq_ptr)0);
    if (moe->activation == FP4_RELU2) {
        product(up, stack, expert * width + col, scale, x);
        clamp(up, 0, INFINITY);
        mpq_set(gate, up);
    } else {
        int64_t row = 2 * expert * width + (moe->interleaved ? 2 * col : col);
        product(gate, stack, row, scale, x);
        product(up, stack, row + (moe->interleaved ? 1 : width), scale + stack->bands - 1, x);
        clamp(gate, -INFINITY, limit);
        clamp(up, -limit, limit);
        times_sigmoid(gate, is_oss ? 1.702F : 1);
        apply(mpq_add, up, is_oss);
    }
    mpq_mul(gate, gate, up);
    float result = round_to(FP4_BF16, gate);
    mpq_clears(gate, up, (mpq_ptr)0);
    return result;
}

void oracle_token(const fp4_moe *moe, int64_t token, float *hidden, float *y) {
    int64_t width = moe->down.matrix.cols, cols = moe->x.cols;
    const int32_t *ids = moe->ids + token * moe->top;
    float *x = scratch_memory(4 * cols);
    for (int64_t k = 0; k < cols; k++)
        x[k] = fp4_load(moe->x.type, moe->x.values, token * cols + k);
    for (int64_t i = 0; i < moe->top * width; i++)
        hidden[i] = ids[i / width] < 0 ? 0 : hidden_at(moe, x, ids[i / width], i % width);
    mpq_t sum, term;
    mpq_inits(sum, term, (mpq_ptr)0);
    for (int64_t col = 0; col < cols; col++) {
        mpq_set_ui(sum, 0, 1);
        for (int64_t slot = 0; slot < moe->top; slot++) {
            if (ids[slot] < 0)
                continue;
            product(term, &moe->down, ids[slot] * cols + col, ids[slot], hidden + slot * width);
            apply(mpq_mul, term, moe->weights[token * moe->top + slot]);
            mpq_add(sum, sum, term);
        }
        y[col] = round_to(moe->out_type, sum);
    }
    mpq_clears(sum, term, (mpq_ptr)0);
}

/* A kernel that sums in f32, and the ways in which its arithmetic can be wrong. With replay=0 it
 * has no replay, so only the bound and narrow data can convict it. */
#include <math.h>
#include <stddef.h>

#include "reference/layouts.h"
#include "reference/quantize.h"
#include "support/sizes.h"
#include "tests/plugins/honest.h"

enum { STEP = 32, FORMS = 3 };

typedef struct kernel {
    int fault, form;
    const uint16_t *a_bf16;
} kernel;

static void load(const kernel *how, const fp4_matrix *matrix, int64_t row, int64_t first,
                 float *values) {
    fp4_matrix_values(matrix, row, first, STEP, values);
    for (int i = 0; how->fault == SCALE_DECODE && i < STEP; i++) {
        uint8_t scale = matrix->scales[(row * matrix->cols + first + i) / 16];
        const float factors[FORMS] = {scale < 8 ? 0 : 1, scale == 0x7E ? NAN : 1, 0.5F};
        values[i] *= factors[how->form];
    }
}

/* Which element of B's step meets element `i` of A's. */
static int partner(const kernel *how, int i) {
    if (how->fault != NIBBLE_ORDER)
        return i;
    return how->form ? i % 16 * 2 + i / 16 : i ^ 1;
}

static float narrowed(const kernel *how, float total, int64_t done, int64_t k) {
    if (how->fault != NARROW_PARTIALS || done != (how->form == 2 ? k : k / 2))
        return total;
    return how->form == 1 ? fp4_f16_value(fp4_f16_round(total))
                          : fp4_bf16_value(fp4_bf16_round(total));
}

static float factor(const kernel *how, fp4_tensor_scale scale) {
    float right = scale.scaling ? scale.value : 1;
    const float wrong[FORMS] = {1, 1 / right, right * right};
    return how->fault == GLOBAL_SCALE ? wrong[how->form] : right;
}

static float sum(const kernel *how, const fp4_product *product, int which, int64_t row,
                 int64_t col) {
    const fp4_matrix *weights = &product->b[which];
    int64_t k = weights->cols;
    float total = 0, a[STEP], b[STEP];
    for (int64_t done = 0; done < k; done += STEP) {
        int64_t first = how->fault == WRONG_REPLAY ? k - STEP - done : done;
        float times = how->fault == K_RANGE && done == 0 ? 2 * (float)how->form : 1;
        load(how, &product->a, row, first, a);
        load(how, weights, col, first, b);
        for (int i = 0; how->fault == UNQUANTIZED_A && i < STEP; i++)
            a[i] = fp4_bf16_value(how->a_bf16[row * k + first + i]);
        for (int i = 0; i < STEP; i++)
            total += times * a[i] * b[partner(how, i)];
        total = narrowed(how, total, done + STEP, k);
    }
    return total * factor(how, weights->tensor_scale);
}

static float output(const kernel *how, const fp4_product *product, int64_t row, int64_t col) {
    int swaps = how->fault == SWAPPED_GATE;
    float x = sum(how, product, swaps, row, col);
    return product->gated ? x / (1 + expf(-x)) * sum(how, product, !swaps, row, col) : x;
}

static float replay(const fp4_plan *plan, const fp4_product *product, int64_t row, int64_t col) {
    (void)plan;
    return output(&(kernel){0}, product, row, col);
}

/* Quantizes A again under its present scales. `nudge` moves each value off a midpoint. */
static void round_again(const fp4_matrix *a, const uint16_t *values, float nudge, uint8_t *data) {
    for (int64_t i = 0; i < a->rows * a->cols; i++) {
        float scaled = fp4_bf16_value(values[i]) / fp4_e8m0_value(a->scales[i / 32]);
        int code = fp4_e2m1_round(scaled * nudge), shift = 4 * (int)(i % 2);
        data[i / 2] = (uint8_t)((data[i / 2] & ~(0xF << shift)) | code << shift);
    }
}

static fp4_status misquantize(const kernel *how, uint8_t *data, fp4_matrix *a, fp4_error *error) {
    if (how->fault == TIE_RULE)
        round_again(a, how->a_bf16, how->form ? 0.9999F : 1.0001F, data);
    if (how->fault != SCALE_RULE)
        return FP4_OK;
    uint8_t *scales = data + a->rows * a->cols / 2;
    if (how->form == 0)
        return fp4_quantize(FP4_MX_FLOOR, &(fp4_floats){FP4_BF16, a->rows, a->cols, how->a_bf16},
                            NULL, data, scales, a, 1, error);
    for (int64_t i = 0; i < a->rows * a->cols / 32; i++)
        scales[i] = (uint8_t)(how->form == 1 ? scales[i] - 1 : fp4_max(scales[i], 127));
    if (how->form == 1)
        round_again(a, how->a_bf16, 1, data);
    return FP4_OK;
}

/* Form 0 takes B's shuffled bytes for plain ones, and form 1 the reverse, which needs a shape
 * without padding. Form 2 steps through shuffled scales by the unpadded row length. */
static fp4_status misread(const kernel *how, const fp4_operand *given, fp4_matrix *b,
                          fp4_error *error) {
    static uint8_t seen[1 << 16];
    int of_scales = how->fault == SCALE_LAYOUT;
    const uint8_t **bytes = of_scales ? &b->scales : &b->data;
    const uint8_t *shuffled = of_scales ? given->shuffled_scales : given->shuffled_data;
    fp4_layout layout = of_scales ? FP4_AITER_SCALES : FP4_AITER_WEIGHT;
    fp4_extent extent = {b->rows, b->cols / (of_scales ? 32 : 2), 1};
    if (how->form > 0 && extent.rows * extent.cols > FP4_COUNT(seen))
        return fp4_fail(error, FP4_UNSUPPORTED, "too large to misread");
    for (int64_t i = 0; how->form > 0 && i < extent.rows * extent.cols; i++) {
        int64_t row = i / extent.cols, padding = fp4_round_up(extent.cols, 8) - extent.cols;
        int64_t offset = fp4_layout_offset(layout, extent, row, i % extent.cols, 0);
        seen[i] = how->form == 1 ? (*bytes)[offset] : shuffled[offset - row / 32 * 32 * padding];
    }
    *bytes = how->form > 0 ? seen : shuffled;
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    kernel how = {fault_of(plan), (int)plan->details[1], args->a_bf16};
    int64_t m = plan->task.shape.m, n = plan->task.shape.n, last = output_count(plan) - 1;
    fp4_product first;
    FP4_TRY(fp4_cpu_operands(plan, args, fp4_quantize_plainly, args->workspace, &first, error));
    FP4_TRY(misquantize(&how, args->workspace, &first.a, error));
    if (how.fault == SCALE_LAYOUT || how.fault == WEIGHT_LAYOUT)
        FP4_TRY(misread(&how, &args->b[0], &first.b[0], error));
    for (int64_t i = 0; i <= last; i++) {
        fp4_product product = fp4_cpu_batch(&first, i / (m * n));
        int64_t row = how.fault == TRANSPOSED ? i % m : i / n % m;
        int64_t col = how.fault == TRANSPOSED ? i / m % n : i % n;
        fp4_store(first.out_type, args->c, i, output(&how, &product, row, col));
    }
    if (how.fault == WRONG_BIT)
        ((uint16_t *)args->c)[last] ^= 1;
    if (how.fault == STRAY_NAN)
        fp4_store(first.out_type, args->c, last, NAN);
    return FP4_OK;
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    static const fp4_variant without_replay = {BROKEN("arithmetic"), .launch = launch};
    if (!config->values[1])
        plan->variant = &without_replay;
    plan->details[1] = config->values[2];
    return honest_plan(plan, config, error);
}

FP4_VARIANT = {BROKEN("arithmetic"),
               .parameters = {FAULT_PARAMETER,
                              {"replay", "whether it has one", 1, 2, {0, 1}},
                              {"form", "of the fault, as in faults.h", 0, FORMS, {0, 1, 2}}},
               .plan = plan, .launch = launch, .replay = replay};

/* A kernel that sums in f32, and the ways in which its arithmetic can be wrong. With replay=0 it
 * has no replay, so only the bound and narrow data can convict it. */
#include <math.h>
#include <stddef.h>

#include "reference/quantize.h"
#include "tests/plugins/honest.h"

enum { STEP = 32 };

typedef struct kernel {
    int fault;
    const uint16_t *a_bf16;
} kernel;

static void load(const kernel *how, const fp4_matrix *matrix, int64_t row, int64_t first,
                 float *values) {
    fp4_matrix_values(matrix, row, first, STEP, values);
    for (int i = 0; how->fault == SCALE_DECODE && i < STEP; i++)
        if (matrix->scales[(row * matrix->cols + first + i) / 16] < 8)
            values[i] = 0;
}

static float sum(const kernel *how, const fp4_product *product, int which, int64_t row,
                 int64_t col) {
    const fp4_matrix *weights = &product->b[which];
    int64_t k = weights->cols;
    float total = 0, a[STEP], b[STEP];
    for (int64_t done = how->fault == K_RANGE ? STEP : 0; done < k; done += STEP) {
        int64_t first = how->fault == WRONG_REPLAY ? k - STEP - done : done;
        load(how, &product->a, row, first, a);
        load(how, weights, col, first, b);
        for (int i = 0; how->fault == UNQUANTIZED_A && i < STEP; i++)
            a[i] = fp4_bf16_value(how->a_bf16[row * k + first + i]);
        for (int i = 0; i < STEP; i++)
            total += a[i] * b[how->fault == NIBBLE_ORDER ? i ^ 1 : i];
        if (how->fault == NARROW_PARTIALS && done + STEP == k / 2)
            total = fp4_bf16_value(fp4_bf16_round(total));
    }
    int is_scaled = weights->tensor_scale.scaling && how->fault != GLOBAL_SCALE;
    return is_scaled ? total * weights->tensor_scale.value : total;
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

/* Raises each value that lies on a midpoint to the code above. */
static void round_ties_away(const fp4_matrix *a, const uint16_t *values, uint8_t *data) {
    for (int64_t i = 0; i < a->rows * a->cols; i++) {
        float scaled = fp4_bf16_value(values[i]) / fp4_e8m0_value(a->scales[i / 32]);
        int code = fp4_e2m1_round(scaled * 1.0001F), shift = 4 * (int)(i % 2);
        data[i / 2] = (uint8_t)((data[i / 2] & ~(0xF << shift)) | code << shift);
    }
}

static fp4_status misread(int fault, const fp4_args *args, fp4_product *product, fp4_error *error) {
    fp4_matrix *a = &product->a;
    uint8_t *data = args->workspace;
    if (fault == SCALE_LAYOUT)
        product->b[0].scales = args->b[0].shuffled_scales;
    if (fault == WEIGHT_LAYOUT)
        product->b[0].data = args->b[0].shuffled_data;
    if (fault == TIE_RULE)
        round_ties_away(a, args->a_bf16, data);
    if (fault != SCALE_RULE)
        return FP4_OK;
    return fp4_quantize(FP4_MX_FLOOR, &(fp4_floats){FP4_BF16, a->rows, a->cols, args->a_bf16}, NULL,
                        data, data + a->rows * a->cols / 2, a, 1, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    kernel how = {fault_of(plan), args->a_bf16};
    int64_t m = plan->task.shape.m, n = plan->task.shape.n, last = output_count(plan) - 1;
    fp4_product first;
    FP4_TRY(fp4_cpu_operands(plan, args, fp4_quantize_plainly, args->workspace, &first, error));
    FP4_TRY(misread(how.fault, args, &first, error));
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
    return honest_plan(plan, config, error);
}

FP4_VARIANT = {BROKEN("arithmetic"),
               .parameters = {FAULT_PARAMETER, {"replay", "whether it has one", 1, 2, {0, 1}}},
               .plan = plan, .launch = launch, .replay = replay};

#include "tests/diagnose/kernel.h"

#include <math.h>

#include "experiments/problems/parts/product.h"

static void *copy_of(const void *bytes, int64_t count) {
    return memcpy(scratch_memory(count), bytes, (size_t)count);
}

static draft copy_matrix(fp4_matrix matrix) {
    int64_t count = matrix.rows * matrix.cols;
    draft copy = {matrix, copy_of(matrix.data, count / 2),
                  copy_of(matrix.scales, count / fp4_block_size(matrix.format))};
    copy.matrix.data = copy.data;
    copy.matrix.scales = copy.scales;
    return copy;
}

kernel correct_kernel(fp4_problem problem, fp4_shape shape, fp4_data data, uint64_t seed) {
    fp4_task task = {problem, shape, fp4_problem_describe(problem)->out_type, 0};
    fp4_inputs inputs;
    FP4_REQUIRE_OK(fp4_inputs_create(&(fp4_instance){.task = task}, &inputs, &error));
    FP4_REQUIRE_OK(fp4_generate(&inputs, data, seed, 0, &error));
    kernel k = {.given = {fp4_inputs_product(&inputs, 0), .recipe = FP4_MX_EVEN},
                .decode = fp4_scale_value,
                .part = shape.k,
                .part_type = FP4_F32,
                .total_type = FP4_F32};
    for (int i = 0; i < fp4_inputs_operand_count(&inputs); i++) {
        fp4_matrix *matrix = i ? &k.given.product.b[i - 1] : &k.given.product.a;
        *matrix = copy_matrix(*matrix).matrix;
        k.seen[i] = copy_matrix(*matrix);
    }
    if (inputs.host.args.a_bf16)
        k.given.floats[0] = (fp4_floats){FP4_BF16, shape.m, shape.k,
                                         copy_of(inputs.host.args.a_bf16, shape.m * shape.k * 2)};
    fp4_inputs_free(&inputs);
    return k;
}

static float *widen(const kernel *k, int operand) {
    const fp4_matrix *matrix = &k->seen[operand].matrix;
    float *values = scratch_memory(matrix->rows * matrix->cols * 4);
    for (int64_t i = 0; i < matrix->rows * matrix->cols; i++)
        values[i] =
            operand == 0 && k->reads_floats
                ? fp4_load(FP4_BF16, k->given.floats[0].values, i)
                : fp4_e2m1_value(matrix->data[i / 2] >> i % 2 * 4 & 15) *
                      k->decode(matrix->format, matrix->scales[i / fp4_block_size(matrix->format)]);
    return values;
}

static float kept_in(fp4_dtype type, float value) {
    float stored;
    fp4_store(type, &stored, 0, value);
    return fp4_load(type, &stored, 0);
}

static float sum(const kernel *k, const float *a, const float *b, const fp4_matrix *of) {
    float total = 0;
    for (int64_t first = 0; first < of->cols; first += k->part) {
        float part = 0;
        for (int64_t i = first; i < first + k->part && i < of->cols; i++)
            part += a[i] * b[i] * (i >= k->k_first && i < k->k_end ? k->k_times : 1);
        total = kept_in(k->total_type, total + kept_in(k->part_type, part));
    }
    return of->tensor_scale.scaling == FP4_MULTIPLIES ? total * of->tensor_scale.value : total;
}

void *run_kernel(const kernel *k) {
    const fp4_product *product = &k->given.product;
    int64_t m = product->a.rows;
    int64_t n = product->b[0].rows;
    const float *values[3] = {widen(k, 0), widen(k, 1), product->gated ? widen(k, 2) : NULL};
    void *c = scratch_memory(m * n * fp4_dtype_size(product->out_type));
    for (int64_t i = 0; i < m * n; i++) {
        float sums[2] = {0, 0};
        for (int side = 0; side < 2 && values[1 + side]; side++)
            sums[side ^ k->swaps_gate] =
                sum(k, values[0] + i / n * product->a.cols,
                    values[1 + side] + i % n * product->a.cols, &k->seen[1 + side].matrix);
        double gate = sums[0] / (1 + exp(-(double)sums[0])) * sums[1];
        fp4_store(product->out_type, c, k->transposes ? i % n * m + i / n : i,
                  product->gated ? (float)gate : sums[0]);
    }
    return c;
}

fp4_diagnosis diagnose_output(const kernel *k, const void *got) {
    fp4_product_case given = k->given;
    fp4_diagnosis diagnosis = {0};
    given.got = got;
    FP4_REQUIRE_OK(fp4_diagnose_product(&given, 2, &diagnosis, &error));
    return diagnosis;
}

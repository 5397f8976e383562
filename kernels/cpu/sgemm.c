/* `prepared` holds A and then each B as f32, with the batches of each following one another, and
 * after them room for A's codes. The workspace holds one batch's f32 sums. */
#include <stdio.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/operands.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/steps.h"
#include "kernels/linear.h"
#include "reference/rounding.h"
#include "support/sizes.h"

#define MOST_PREPARED_BYTES (INT64_C(2) << 30)

static int products_of(const fp4_plan *plan) {
    return fp4_problem_describe(plan->task.problem)->products;
}

static int64_t expanded_rows(const fp4_plan *plan) {
    return plan->task.shape.l * (plan->task.shape.m + products_of(plan) * plan->task.shape.n);
}

fp4_status fp4_cpu_plan_sgemm(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    fp4_shape shape = plan->task.shape;
    plan->prepared_bytes = expanded_rows(plan) * shape.k * (int64_t)sizeof(float) +
                           fp4_cpu_quantized_a_bytes(&plan->task);
    if (plan->prepared_bytes > MOST_PREPARED_BYTES)
        return fp4_fail(error, FP4_UNSUPPORTED, "the operands would take over 2 GiB as f32");
    fp4_cpu_context *context = plan->device->context;
    FP4_TRY(fp4_openblas_load(&context->openblas, plan->device->units, error));
    plan->workspace_bytes = products_of(plan) * shape.m * shape.n * (int64_t)sizeof(float);
    (void)snprintf(plan->note, sizeof plan->note, "%s", context->openblas.description);
    return FP4_OK;
}

typedef struct expansion {
    fp4_product product;
    int64_t batches;
    float *values;
} expansion;

/* The batches of an operand follow one another, so they are more rows of its first. */
static void expand_row(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const expansion *job = parameters;
    const fp4_matrix *matrix = &job->product.a;
    int64_t row = block;
    for (int i = 0; i < 2 && row >= job->batches * matrix->rows; i++) {
        row -= job->batches * matrix->rows;
        matrix = &job->product.b[i];
    }
    fp4_matrix_values(matrix, row, 0, matrix->cols, job->values + block * matrix->cols);
}

fp4_status fp4_cpu_prepare_sgemm(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    expansion job = {.batches = plan->task.shape.l, .values = args->prepared};
    void *room = job.values + expanded_rows(plan) * plan->task.shape.k;
    FP4_TRY(fp4_cpu_operands(plan, args, fp4_simd_best()->quantize, room, &job.product, error));
    return fp4_cpu_launch(plan->device, expand_row, &job, expanded_rows(plan), error);
}

enum { RUN = 256, RUNS_PER_BLOCK = 32 };

typedef struct epilogue {
    const float *sums[2]; /* the second is NULL without a gate */
    double factors[2];
    fp4_dtype type;
    int64_t outputs;
    void *c;
} epilogue;

/* With the exact steps' own loops, so that the comparison is of the multiplying alone. */
static void finish_run(const epilogue *job, int64_t first, int64_t count) {
    static const double no_errors[RUN] = {0};
    double values[RUN];
    uint32_t bits[RUN];
    count &= -FP4_LANES; /* as it already is, which lets the loops vectorise */
    for (int64_t i = 0; i < count; i++)
        values[i] = job->sums[0][first + i] * job->factors[0];
    for (int64_t i = 0; job->sums[1] && i < count; i++)
        values[i] = fp4_silu(values[i]) * (job->sums[1][first + i] * job->factors[1]);
    fp4_simd_best()->settle(job->type, values, no_errors, count, bits);
    for (int64_t i = 0; i < count; i++)
        ((uint16_t *)job->c)[first + i] = (uint16_t)bits[i];
}

static void finish_outputs(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const epilogue *job = parameters;
    int64_t first = block * RUNS_PER_BLOCK * RUN;
    for (int64_t at = first; at < fp4_min(first + RUNS_PER_BLOCK * RUN, job->outputs); at += RUN)
        finish_run(job, at, fp4_min(RUN, job->outputs - at));
}

static void multiply(const fp4_plan *plan, const float *a, const float *b, float *sums) {
    const fp4_cpu_context *context = plan->device->context;
    int m = (int)plan->task.shape.m, n = (int)plan->task.shape.n, k = (int)plan->task.shape.k;
    context->openblas.sgemm(FP4_CBLAS_ROW_MAJOR, FP4_CBLAS_AS_IS, FP4_CBLAS_TRANSPOSED, m, n, k, 1,
                            a, k, b, k, 0, sums, n);
}

fp4_status fp4_cpu_launch_sgemm(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    int64_t m = plan->task.shape.m, n = plan->task.shape.n, k = plan->task.shape.k;
    int64_t batches = plan->task.shape.l;
    const float *a = args->prepared, *b = a + batches * m * k;
    for (int64_t batch = 0; batch < batches; batch++) {
        epilogue job = {.type = plan->task.out_type,
                        .outputs = m * n,
                        .c = (uint16_t *)args->c + batch * m * n};
        for (int side = 0; side < products_of(plan); side++) {
            float *sums = (float *)args->workspace + side * m * n;
            multiply(plan, a + batch * m * k, b + (side * batches + batch) * n * k, sums);
            job.sums[side] = sums;
            job.factors[side] = args->factors ? args->factors[side] : 1;
        }
        FP4_TRY(fp4_cpu_launch(plan->device, finish_outputs, &job,
                               fp4_divide_up(m * n, RUNS_PER_BLOCK * RUN), error));
    }
    return FP4_OK;
}

fp4_status fp4_cpu_plan_linear_sgemm(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (fp4_plan_option(plan, "invariant"))
        return fp4_fail(error, FP4_UNSUPPORTED, "OpenBLAS's order of sums depends on M");
    return fp4_cpu_plan_sgemm(plan, config, error);
}

typedef struct linear_call {
    fp4_linear linear;
    const fp4_args *args;
} linear_call;

static void widen_row(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const linear_call *job = parameters;
    const fp4_floats *a = &job->linear.a;
    float *values = (float *)job->args->prepared + block * a->cols;
    if (block >= a->rows)
        fp4_matrix_values(&job->linear.b, block - a->rows, 0, a->cols, values);
    for (int64_t i = 0; block < a->rows && i < a->cols; i++)
        values[i] = fp4_load(a->type, a->values, block * a->cols + i);
}

fp4_status fp4_cpu_prepare_linear_sgemm(const fp4_plan *plan, const fp4_args *args,
                                        fp4_error *error) {
    linear_call job = {fp4_linear_operands(&plan->task, (const fp4_linear_args *)args), args};
    return fp4_cpu_launch(plan->device, widen_row, &job, expanded_rows(plan), error);
}

static void finish_strip(const void *parameters, int64_t block, int worker) {
    (void)worker;
    static const double no_errors[FP4_STRIP_ROWS] = {0};
    const linear_call *job = parameters;
    const fp4_linear *linear = &job->linear;
    const fp4_simd *simd = fp4_simd_best();
    int64_t col = block * FP4_STRIP_ROWS, n = linear->b.rows;
    double factor = fp4_estimate_of_scale(fp4_linear_scale(linear, col)).value,
           biases[FP4_STRIP_ROWS];
    for (int i = 0; i < FP4_STRIP_ROWS; i++)
        biases[i] = fp4_linear_bias(linear, col + i);
    for (int64_t at = col; at < linear->a.rows * n; at += n) {
        double values[FP4_STRIP_ROWS];
        uint32_t bits[FP4_STRIP_ROWS];
        for (int i = 0; i < FP4_STRIP_ROWS; i++)
            values[i] = ((const float *)job->args->workspace)[at + i] * factor + biases[i];
        simd->settle(linear->out_type, values, no_errors, FP4_STRIP_ROWS, bits);
        for (int i = 0; i < FP4_STRIP_ROWS; i++)
            ((uint16_t *)job->args->c)[at + i] = (uint16_t)bits[i];
    }
}

fp4_status fp4_cpu_launch_linear_sgemm(const fp4_plan *plan, const fp4_args *args,
                                       fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    linear_call job = {fp4_linear_operands(&plan->task, (const fp4_linear_args *)args), args};
    const float *a = args->prepared;
    multiply(plan, a, a + shape.m * shape.k, args->workspace);
    return fp4_cpu_launch(plan->device, finish_strip, &job, shape.n / FP4_STRIP_ROWS, error);
}

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/operands.h"
#include "kernels/cpu/steps.h"
#include "reference/gemm.h"

#define MOST_MULTIPLIES 3e8

enum { TILE_COLS = 16 }; /* N is a multiple of it */

fp4_status fp4_cpu_plan_plain(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    fp4_shape shape = plan->task.shape;
    double multiplies = (double)(shape.m * shape.n) * (double)(shape.k * shape.l) *
                        fp4_problem_describe(plan->task.problem)->products;
    if (multiplies > MOST_MULTIPLIES)
        return fp4_fail(error, FP4_UNSUPPORTED, "too slow for %.2g multiplies; it takes up to %.0g",
                        multiplies, MOST_MULTIPLIES);
    plan->workspace_bytes = fp4_cpu_quantized_a_bytes(&plan->task);
    plan->tile_rows = 1;
    plan->tile_cols = TILE_COLS;
    return FP4_OK;
}

typedef struct call {
    fp4_product product;
    void *c;
} call;

static void define_outputs(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const call *job = parameters;
    int64_t m = job->product.a.rows, n = job->product.b[0].rows, first = block * TILE_COLS;
    fp4_product product = fp4_cpu_batch(&job->product, first / (m * n));
    for (int64_t i = first; i < first + TILE_COLS; i++)
        fp4_store(product.out_type, job->c, i, fp4_gemm_at(&product, i / n % m, i % n));
}

fp4_status fp4_cpu_launch_plain(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    call job = {.c = args->c};
    fp4_shape shape = plan->task.shape;
    FP4_TRY(
        fp4_cpu_operands(plan, args, fp4_quantize_plainly, args->workspace, &job.product, error));
    return fp4_cpu_launch(plan->device, define_outputs, &job,
                          shape.l * shape.m * shape.n / TILE_COLS, error);
}

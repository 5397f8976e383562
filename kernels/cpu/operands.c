#include "kernels/cpu/operands.h"

#include "kernels/cpu/cpu.h"
#include "reference/blocks.h"
#include "reference/gemm.h"
#include "support/sizes.h"

enum { BLOCKS_AT_A_TIME = 2048 };

int64_t fp4_cpu_quantized_a_bytes(const fp4_task *task) {
    int64_t elements = task->problem == FP4_MXFP4_MM ? task->shape.m * task->shape.k : 0;
    return fp4_round_up(elements / 2 + elements / 32, FP4_ALIGNMENT);
}

typedef struct quantizer {
    fp4_quantizing job;
    fp4_cpu_quantizer quantize;
    int64_t blocks;
} quantizer;

static void quantize_some(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const quantizer *q = parameters;
    q->quantize(&q->job, block * BLOCKS_AT_A_TIME,
                fp4_min((block + 1) * BLOCKS_AT_A_TIME, q->blocks));
}

fp4_status fp4_cpu_operands(const fp4_plan *plan, const fp4_args *args, fp4_cpu_quantizer quantize,
                            void *room, fp4_product *product, fp4_error *error) {
    const fp4_problem_info *info = fp4_problem_describe(plan->task.problem);
    fp4_shape shape = plan->task.shape;
    *product = (fp4_product){
        .a = {info->format, shape.m, shape.k, args->a.data, args->a.scales, {FP4_UNSCALED, 1}},
        .gated = info->products == 2,
        .out_type = plan->task.out_type};
    for (int i = 0; i <= product->gated; i++) {
        fp4_tensor_scale factor = {FP4_MULTIPLIES, args->factors ? args->factors[i] : 1};
        product->b[i] = (fp4_matrix){info->format,    shape.n,           shape.k,
                                     args->b[i].data, args->b[i].scales, factor};
    }
    if (plan->task.problem == FP4_MXFP4_MM) {
        uint8_t *data = room, *scales = data + shape.m * shape.k / 2;
        quantizer q = {{fp4_recipe_rules(FP4_MX_EVEN), 1, FP4_BF16, args->a_bf16, data, scales},
                       quantize,
                       shape.m * shape.k / 32};
        FP4_TRY(fp4_cpu_launch(plan->device, quantize_some, &q,
                               fp4_divide_up(q.blocks, BLOCKS_AT_A_TIME), error));
        product->a.data = data;
        product->a.scales = scales;
    }
    return fp4_product_validate(product, error);
}

static void skip_batches(fp4_matrix *matrix, int64_t batches) {
    matrix->data = fp4_row_codes(matrix, batches * matrix->rows);
    matrix->scales = fp4_row_scales(matrix, batches * matrix->rows);
}

fp4_product fp4_cpu_batch(const fp4_product *first, int64_t batch) {
    fp4_product product = *first;
    skip_batches(&product.a, batch);
    for (int i = 0; i <= product.gated; i++)
        skip_batches(&product.b[i], batch);
    return product;
}

void *fp4_cpu_batch_output(const fp4_product *first, void *c, int64_t batch) {
    return (char *)c + batch * first->a.rows * first->b[0].rows * fp4_dtype_size(first->out_type);
}

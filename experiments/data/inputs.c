#include "experiments/data/inputs.h"

#include <unistd.h>

static int64_t quantized_bytes(fp4_format format, int64_t elements) {
    return elements / 2 + elements / fp4_block_size(format);
}

int64_t fp4_task_bytes(const fp4_task *task) {
    const fp4_problem_info *info = fp4_problem_describe(task->problem);
    int64_t a = task->shape.l * task->shape.m * task->shape.k;
    int64_t b = task->shape.l * task->shape.n * task->shape.k;
    return (task->problem == FP4_MXFP4_MM ? 2 * a : quantized_bytes(info->format, a)) +
           info->products * quantized_bytes(info->format, b);
}

int64_t fp4_task_outputs(const fp4_task *task) {
    return task->shape.l * task->shape.m * task->shape.n;
}

int64_t fp4_task_operations(const fp4_task *task) {
    int64_t each = 2 * task->shape.k * fp4_problem_describe(task->problem)->products, total = 0;
    return __builtin_mul_overflow(each, fp4_task_outputs(task), &total) ? INT64_MAX : total;
}

/* The system may grant memory that it does not have, and kill a process later. */
static fp4_status refuse_oversized(const fp4_task *task, fp4_error *error) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double needed = 3 * ((double)fp4_task_bytes(task) + 2 * (double)fp4_task_outputs(task));
    if (needed <= installed)
        return FP4_OK;
    return fp4_fail(error, FP4_NO_MEMORY,
                    "out of memory: the shape needs over %.0f GB, and the host has %.0f",
                    needed * 1e-9, installed * 1e-9);
}

fp4_status fp4_inputs_create(const fp4_task *task, fp4_inputs *inputs, fp4_error *error) {
    const fp4_problem_info *info = fp4_problem_describe(task->problem);
    fp4_shape shape = task->shape;
    *inputs = (fp4_inputs){
        .task = *task, .format = info->format, .count = 1 + info->products, .factors = {1, 1}};
    FP4_TRY(refuse_oversized(task, error));
    for (int i = 0; i < inputs->count; i++) {
        fp4_input *input = &inputs->operands[i];
        input->rows = shape.l * (i == FP4_OPERAND_A ? shape.m : shape.n);
        input->data = fp4_pool_alloc(&inputs->memory, input->rows, shape.k / 2, error);
        input->scales = fp4_pool_alloc(&inputs->memory, input->rows,
                                       shape.k / fp4_block_size(info->format), error);
        if (!input->data || !input->scales)
            return FP4_NO_MEMORY;
    }
    if (task->problem != FP4_MXFP4_MM)
        return FP4_OK;
    inputs->a_bf16 = fp4_pool_alloc(&inputs->memory, shape.m * shape.k, 2, error);
    return inputs->a_bf16 ? FP4_OK : FP4_NO_MEMORY;
}

void fp4_inputs_free(fp4_inputs *inputs) {
    fp4_pool_free(&inputs->memory);
}

fp4_status fp4_inputs_quantize(fp4_inputs *inputs, int operand, fp4_recipe recipe, fp4_dtype type,
                               const void *values, float *tensor_scale, fp4_error *error) {
    const fp4_input *input = &inputs->operands[operand];
    fp4_floats floats = {type, input->rows, inputs->task.shape.k, values};
    fp4_matrix result;
    FP4_TRY(fp4_quantize(recipe, &floats, NULL, input->data, input->scales, &result, 0, error));
    if (tensor_scale)
        *tensor_scale = result.tensor_scale.scaling ? result.tensor_scale.value : 1;
    return FP4_OK;
}

static fp4_matrix view(const fp4_inputs *inputs, int operand, int64_t batch) {
    const fp4_input *input = &inputs->operands[operand];
    int64_t rows = input->rows / inputs->task.shape.l, cols = inputs->task.shape.k;
    int64_t skipped = batch * rows * cols;
    fp4_matrix matrix = {.format = inputs->format,
                         .rows = rows,
                         .cols = cols,
                         .data = input->data + skipped / 2,
                         .scales = input->scales + skipped / fp4_block_size(inputs->format)};
    if (inputs->has_factors && operand != FP4_OPERAND_A)
        matrix.tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, inputs->factors[operand - 1]};
    return matrix;
}

fp4_product fp4_inputs_product(const fp4_inputs *inputs, int64_t batch) {
    fp4_product product = {.a = view(inputs, FP4_OPERAND_A, batch),
                           .gated = inputs->count == FP4_OPERAND_COUNT,
                           .out_type = inputs->task.out_type};
    product.b[0] = view(inputs, FP4_OPERAND_B, batch);
    if (product.gated)
        product.b[1] = view(inputs, FP4_OPERAND_B2, batch);
    return product;
}

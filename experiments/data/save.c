#include "experiments/data/save.h"

#include "experiments/files/npy.h"
#include "experiments/files/stored.h"

typedef struct saving {
    const char *folder;
    fp4_pool pool;
    fp4_outputs outputs;
} saving;

/* An array without values stands for a file that must not be there. */
static fp4_status put(saving *to, const char *name, const char *suffix, fp4_array array,
                      fp4_error *error) {
    const char *path = fp4_pool_format(&to->pool, error, "%s/%s%s", to->folder, name, suffix);
    if (!path)
        return FP4_NO_MEMORY;
    return array.values ? fp4_npy_write(&to->outputs, path, &array, error)
                        : fp4_outputs_remove(&to->outputs, path, error);
}

static fp4_array stack(fp4_element element, const void *values, int64_t batches, int64_t rows,
                       int64_t cols) {
    if (batches == 1)
        return (fp4_array){.element = element, .rank = 2, .shape = {rows, cols}, .values = values};
    return (fp4_array){
        .element = element, .rank = 3, .shape = {batches, rows, cols}, .values = values};
}

static fp4_status put_operand(saving *to, const fp4_inputs *inputs, int operand, fp4_error *error) {
    static const char *const names[FP4_OPERAND_COUNT] = {"a", "b", "b2"};
    fp4_shape shape = inputs->task.shape;
    int is_given = operand < inputs->count && (operand != FP4_OPERAND_A || !inputs->a_bf16);
    fp4_input input = is_given ? inputs->operands[operand] : (fp4_input){0};
    int64_t rows = input.rows / shape.l, blocks = shape.k / fp4_block_size(inputs->format);
    fp4_array factor = {.element = FP4_ELEMENT_F32};
    if (is_given && inputs->has_factors && operand != FP4_OPERAND_A)
        factor.values = &inputs->factors[operand - FP4_OPERAND_B];
    FP4_TRY(put(to, names[operand], FP4_DATA_SUFFIX,
                stack(FP4_ELEMENT_U8, input.data, shape.l, rows, shape.k / 2), error));
    FP4_TRY(put(to, names[operand], FP4_SCALES_SUFFIX,
                stack(FP4_ELEMENT_U8, input.scales, shape.l, rows, blocks), error));
    FP4_TRY(put(to, names[operand], FP4_GLOBAL_SUFFIX, factor, error));
    return put(to, names[operand], FP4_DIVISOR_SUFFIX, (fp4_array){0}, error);
}

static fp4_status put_all(saving *to, const fp4_inputs *inputs, const void *output,
                          fp4_error *error) {
    fp4_shape shape = inputs->task.shape;
    FP4_TRY(fp4_make_directories(to->folder, error));
    for (int i = 0; i < FP4_OPERAND_COUNT; i++)
        FP4_TRY(put_operand(to, inputs, i, error));
    FP4_TRY(
        put(to, "a", ".npy", stack(FP4_ELEMENT_BF16, inputs->a_bf16, 1, shape.m, shape.k), error));
    return put(to, "c", ".npy",
               stack((fp4_element)inputs->task.out_type, output, shape.l, shape.m, shape.n), error);
}

fp4_status fp4_inputs_save(const fp4_inputs *inputs, const void *output, const char *folder,
                           fp4_error *error) {
    saving to = {.folder = folder};
    fp4_status status = fp4_outputs_finish(&to.outputs, put_all(&to, inputs, output, error), error);
    fp4_pool_free(&to.pool);
    return status;
}

#include "experiments/tensors/moe_files.h"

#include <inttypes.h>
#include <string.h>

#include "experiments/tensors/npy.h"
#include "experiments/tensors/operands.h"
#include "reference/compare.h"

static fp4_status load_ids(fp4_pool *pool, const char *name, fp4_moe *moe, fp4_error *error) {
    fp4_array array;
    FP4_TRY(fp4_npy_read_integers(pool, name, &array, error));
    if (array.rank < 2)
        return fp4_fail(error, FP4_INVALID, "%s: it is %s, but ids are [T, top]", name,
                        fp4_array_shape_text(&array).text);
    moe->x.rows = fp4_array_rows(&array);
    moe->top = fp4_array_cols(&array);
    int32_t *ids = fp4_pool_alloc(pool, fp4_array_count(&array), sizeof *ids, error);
    if (!ids)
        return FP4_NO_MEMORY;
    moe->ids = ids;
    size_t size = array.element == FP4_ELEMENT_WORD ? 4 : 8;
    for (int64_t i = 0; i < moe->x.rows * moe->top; i++) {
        int64_t id = 0;
        memcpy(&id, (const char *)array.values + (size_t)i * size, size);
        ids[i] = (int32_t)id;
        id = size == 4 ? ids[i] : id;
        if (id < -1 || id >= moe->experts)
            return fp4_fail(error, FP4_INVALID,
                            "%s: token %" PRId64 " has the id %" PRId64
                            ", but ids are -1 or 0 to %" PRId64,
                            name, i / moe->top, id, moe->experts - 1);
    }
    return FP4_OK;
}

/* `role`, such as "x is [T, H]", is for the message. Only a .npy file can be empty. */
static fp4_status load_floats(fp4_pool *pool, const char *name, const char *role, int64_t rows,
                              int64_t cols, fp4_floats *floats, fp4_error *error) {
    fp4_tensor tensor = {0};
    FP4_TRY(rows ? fp4_tensor_load(pool, name, NULL, &tensor, error)
                 : fp4_npy_read(pool, name, &tensor.stored, error));
    if (tensor.quantized || fp4_array_rows(&tensor.stored) != rows ||
        fp4_array_cols(&tensor.stored) != cols)
        return fp4_fail(error, FP4_INVALID,
                        "%s: it is %s%s, but %s, here floats [%" PRId64 ", %" PRId64 "]", name,
                        tensor.quantized ? "quantized " : "",
                        fp4_array_shape_text(&tensor.stored).text, role, rows, cols);
    *floats = (fp4_floats){tensor.floats.type, rows, cols, tensor.floats.values};
    return FP4_OK;
}

static fp4_status round_to_f32(fp4_pool *pool, fp4_floats *floats, fp4_error *error) {
    float *values = fp4_pool_alloc(pool, floats->rows * floats->cols, sizeof *values, error);
    for (int64_t i = 0; values && i < floats->rows * floats->cols; i++)
        values[i] = fp4_load(floats->type, floats->values, i);
    floats->type = FP4_F32;
    floats->values = values;
    return values ? FP4_OK : FP4_NO_MEMORY;
}

/* The same, but f64 is taken if f32 holds its values. */
static fp4_status load_exactly(fp4_pool *pool, const char *name, const char *role, int64_t rows,
                               int64_t cols, fp4_floats *floats, fp4_error *error) {
    FP4_TRY(load_floats(pool, name, role, rows, cols, floats, error));
    if (floats->type != FP4_F64)
        return FP4_OK;
    if (!fp4_floats_fit(floats, FP4_F32))
        return fp4_fail(error, FP4_INVALID,
                        "%s: it holds f64 values; save those that the kernel is given", name);
    return round_to_f32(pool, floats, error);
}

static fp4_status load_stack(fp4_pool *pool, const fp4_moe_files *files, int which, fp4_moe *moe,
                             fp4_error *error) {
    const char *name = files->stacks[which], *shape = which ? "[E, H, I]" : "[E, 2I, H]";
    fp4_experts *stack = which ? &moe->down : &moe->gate_up;
    fp4_tensor tensor;
    FP4_TRY(fp4_tensor_load(pool, name, &files->options, &tensor, error));
    const int64_t *sizes = tensor.stored.shape;
    if (!tensor.quantized || tensor.stored.rank != 3)
        return fp4_fail(error, FP4_INVALID, "%s: it is %s%s, not a quantized stack %s", name,
                        tensor.quantized ? "" : "floats ",
                        fp4_array_shape_text(&tensor.stored).text, shape);
    if (which && sizes[0] != moe->experts)
        return fp4_fail(error, FP4_INVALID, "%s: it has %" PRId64 " experts, but %s has %" PRId64,
                        name, sizes[0], files->stacks[0], moe->experts);
    moe->experts = sizes[0];
    *stack = (fp4_experts){tensor.matrix, tensor.stack_scales, .bands = (int)tensor.bands};
    if (!files->biases[which])
        return FP4_OK;
    return load_exactly(pool, files->biases[which], "a bias has a value for each row of its stack",
                        sizes[0], sizes[1], &stack->bias, error);
}

fp4_status fp4_moe_load(fp4_pool *pool, const fp4_moe_files *files, fp4_moe *moe,
                        fp4_error *error) {
    fp4_floats weights;
    FP4_TRY(load_stack(pool, files, 0, moe, error));
    FP4_TRY(load_stack(pool, files, 1, moe, error));
    FP4_TRY(load_ids(pool, files->ids, moe, error));
    FP4_TRY(load_exactly(pool, files->x, "x is [T, H]", moe->x.rows, moe->gate_up.matrix.cols,
                         &moe->x, error));
    FP4_TRY(load_floats(pool, files->weights, "there is a routing weight for each id", moe->x.rows,
                        moe->top, &weights, error));
    FP4_TRY(round_to_f32(pool, &weights, error));
    moe->weights = weights.values;
    return fp4_moe_validate(moe, error);
}

fp4_status fp4_moe_result_load(fp4_pool *pool, const char *name, int out_type_given, fp4_moe *moe,
                               fp4_tensor *result, fp4_error *error) {
    fp4_floats unused;
    FP4_TRY(load_floats(pool, name, "y is [T, H]", moe->x.rows, moe->x.cols, &unused, error));
    fp4_loaded_dense like = {
        .linear = {.a = moe->x, .b.rows = moe->x.cols, .out_type = moe->out_type}};
    like.dense.linear = &like.linear;
    FP4_TRY(fp4_result_load(pool, name, out_type_given, &like, result, error));
    moe->out_type = like.linear.out_type;
    return FP4_OK;
}

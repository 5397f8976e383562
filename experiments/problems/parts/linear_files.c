/* A user's own layer as the inputs of a weight-only problem. */
#include <inttypes.h>

#include "experiments/problems/parts/files.h"
#include "experiments/problems/parts/linear.h"
#include "kernels/packed.h"

typedef struct layer {
    fp4_tensor a, b, bias;
} layer;

static fp4_status load_weights(fp4_pool *pool, const fp4_own_files *files, fp4_tensor *b,
                               fp4_error *error) {
    const fp4_operand_file *file = &files->product.operands[FP4_OPERAND_B];
    FP4_TRY(fp4_tensor_load(pool, file->name, &file->options, b, error));
    int64_t rows = fp4_array_rows(&b->stored);
    if (b->stored.rank > 2 && rows != b->stored.shape[b->stored.rank - 2])
        return fp4_fail(error, FP4_INVALID, "%s: it is a stack; pick one matrix with [i]", b->name);
    for (int64_t row = 1; b->quantized && row < rows; row++)
        if (row % FP4_STRIP_ROWS &&
            fp4_tensor_scale_at(b, row).value != fp4_tensor_scale_at(b, row - 1).value)
            return fp4_fail(error, FP4_INVALID,
                            "%s: its tensor scale changes at row %" PRId64
                            ", but kernels take bands of whole multiples of 16 rows",
                            b->name, row);
    if (b->quantized && !file->calibrated)
        return FP4_OK;
    if (files->keeps_a)
        return fp4_fail(error, FP4_INVALID, "%s: under --recipe none, B must come quantized",
                        b->name);
    return fp4_tensor_quantize(pool, b,
                               files->product.recipe_given ? files->product.recipe : FP4_MX_EVEN,
                               file->calibrated ? &file->tensor_scale : NULL, 0, error);
}

/* Each row has `cols` values, which the message calls `size`. */
static fp4_status load_floats(fp4_pool *pool, const char *name, const char *size, int64_t cols,
                              fp4_tensor *tensor, fp4_error *error) {
    FP4_TRY(fp4_tensor_load_matrix(pool, name, NULL, tensor, error));
    if (tensor->quantized)
        return fp4_fail(error, FP4_INVALID, "%s: it is quantized, but only B may be", name);
    if (tensor->floats.cols != cols)
        return fp4_fail(error, FP4_INVALID,
                        "%s: its rows have %" PRId64 " values, but B's %s is %" PRId64, name,
                        tensor->floats.cols, size, cols);
    return FP4_OK;
}

fp4_status fp4_linear_files_load(fp4_own_data *own, const fp4_own_files *files, fp4_error *error) {
    const fp4_operand_file *operands = files->product.operands;
    if (operands[FP4_OPERAND_B2].name)
        return FP4_UNSUPPORTED;
    layer *given = own->operands = fp4_pool_alloc(&own->pool, 1, sizeof *given, error);
    if (!given)
        return FP4_NO_MEMORY;
    FP4_TRY(load_weights(&own->pool, files, &given->b, error));
    const fp4_matrix *b = &given->b.matrix;
    if (b->format != fp4_problem_describe(own->problem)->format)
        return FP4_UNSUPPORTED;
    if (own->has_a)
        FP4_TRY(
            load_floats(&own->pool, operands[FP4_OPERAND_A].name, "K", b->cols, &given->a, error));
    if (files->bias)
        FP4_TRY(load_floats(&own->pool, files->bias, "N", b->rows, &given->bias, error));
    if (given->bias.floats.rows > 1)
        return fp4_fail(error, FP4_INVALID, "%s: a bias is one row", files->bias);
    own->shape = (fp4_shape){own->has_a ? given->a.floats.rows : 1, b->rows, b->cols, 1};
    fp4_warn_of_scales(given->b.name, b, &own->warnings[FP4_OPERAND_B]);
    return FP4_OK;
}

/* The rows of B move by whole strips, each with its factor and its biases. */
fp4_status fp4_linear_files_fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                                 fp4_error *error) {
    const layer *given = own->operands;
    const fp4_matrix *from = &given->b.matrix;
    fp4_linear_args *args = (fp4_linear_args *)&inputs->host;
    int64_t n = from->rows, moved = (int64_t)draw.number * FP4_STRIP_ROWS;
    fp4_copy_weights(from, fp4_inputs_operand(inputs, FP4_OPERAND_B), moved);
    args->factors_divide = from->tensor_scale.scaling == FP4_DIVIDES;
    if (from->tensor_scale.scaling == FP4_UNSCALED)
        args->base.factors = NULL;
    for (int64_t row = 0; args->base.factors && row < n; row += FP4_STRIP_ROWS)
        ((float *)args->base.factors)[row / FP4_STRIP_ROWS] =
            fp4_tensor_scale_at(&given->b, (row + moved) % n).value;
    const fp4_floats *bias = &given->bias.floats;
    if (!bias->values)
        args->bias = NULL;
    for (int64_t row = 0; args->bias && row < n; row++)
        ((uint16_t *)args->bias)[row] =
            fp4_bf16_round(fp4_load(bias->type, bias->values, (row + moved) % n));

    fp4_drawn_operand a = fp4_inputs_operand(inputs, FP4_OPERAND_A);
    if (!own->has_a)
        return fp4_draw_operand(&a, &(fp4_distribution)FP4_LAYER_ACTIVATIONS,
                                fp4_draw_stream(draw, FP4_OPERAND_A), error);
    fp4_copy_activations(a.values, &given->a.floats, draw);
    return FP4_OK;
}

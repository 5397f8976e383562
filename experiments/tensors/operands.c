#include "experiments/tensors/operands.h"

#include <inttypes.h>
#include <stddef.h>

#include "experiments/tensors/measure.h"
#include "reference/gemm.h"

static fp4_status check_shapes(const fp4_tensor *tensors, int count, fp4_error *error) {
    for (int i = 1; i < count; i++) {
        const fp4_array *shape = &tensors[i].stored;
        const fp4_tensor *other = &tensors[i - 1];
        if (fp4_array_cols(shape) != fp4_array_cols(&other->stored))
            return fp4_fail(error, FP4_INVALID,
                            "%s: K is %" PRId64 ", but %s has %" PRId64
                            "; A is [M, K] and B is [N, K]",
                            tensors[i].name, fp4_array_cols(shape), other->name,
                            fp4_array_cols(&other->stored));
        if (i == FP4_OPERAND_B2 && fp4_array_rows(shape) != fp4_array_rows(&other->stored))
            return fp4_fail(error, FP4_INVALID, "%s: N is %" PRId64 ", but %s has %" PRId64,
                            tensors[i].name, fp4_array_rows(shape), other->name,
                            fp4_array_rows(&other->stored));
    }
    return FP4_OK;
}

static fp4_status check_formats(const fp4_operand_files *files, fp4_recipe recipe,
                                const fp4_tensor *tensors, int count, fp4_error *error) {
    for (const fp4_tensor *q = tensors; q < tensors + count; q++) {
        for (const fp4_tensor *other = tensors; q->quantized && other < tensors + count; other++) {
            const char *format = fp4_format_name(q->matrix.format);
            if (other->quantized && other->matrix.format != q->matrix.format)
                return fp4_fail(error, FP4_INVALID, "%s: it is %s, but %s is %s", other->name,
                                fp4_format_name(other->matrix.format), q->name, format);
            if (!other->quantized && fp4_recipe_format(recipe) != q->matrix.format)
                return fp4_fail(error, FP4_INVALID, "%s: %s is %s, so it needs an %s --recipe%s%s",
                                other->name, q->name, format, format,
                                files->recipe_given ? ", not " : "",
                                files->recipe_given ? fp4_recipe_name(recipe) : "");
        }
    }
    return FP4_OK;
}

static fp4_status quantize(fp4_pool *pool, const fp4_operand_file *file, fp4_recipe recipe,
                           fp4_tensor *tensor, fp4_error *error) {
    if (tensor->quantized && !file->calibrated)
        return FP4_OK;
    if (file->options.format_given && file->options.format != fp4_recipe_format(recipe))
        return fp4_fail(error, FP4_INVALID, "%s: --format asks for %s, but the recipe is %s",
                        tensor->name, fp4_format_name(file->options.format),
                        fp4_recipe_name(recipe));
    return fp4_tensor_quantize(pool, tensor, recipe, file->calibrated ? &file->tensor_scale : NULL,
                               0, error);
}

fp4_status fp4_product_load(fp4_pool *pool, const fp4_operand_files *files,
                            fp4_loaded_product *loaded, fp4_error *error) {
    fp4_tensor tensors[FP4_OPERAND_COUNT];
    int gated = files->operands[FP4_OPERAND_B2].name != NULL;
    int count = 2 + gated;
    *loaded = (fp4_loaded_product){.recipe = files->recipe_given ? files->recipe : FP4_MX_EVEN};
    for (int i = 0; i < count; i++)
        FP4_TRY(fp4_tensor_load_matrix(pool, files->operands[i].name, &files->operands[i].options,
                                       &tensors[i], error));
    FP4_TRY(check_shapes(tensors, count, error));
    FP4_TRY(check_formats(files, loaded->recipe, tensors, count, error));
    fp4_product *product = &loaded->product;
    for (int i = 0; i < count; i++) {
        loaded->floats[i] = tensors[i].floats;
        FP4_TRY(quantize(pool, &files->operands[i], loaded->recipe, &tensors[i], error));
        *(i == FP4_OPERAND_A ? &product->a : &product->b[i - 1]) = tensors[i].matrix;
    }
    product->gated = gated;
    product->out_type = product->a.format == FP4_MXFP4 ? FP4_BF16 : FP4_F16;
    if (files->out_type_given)
        product->out_type = files->out_type;
    return fp4_about(tensors[0].name, fp4_product_validate(product, error), error);
}

static fp4_status refuse_quantizing(const fp4_operand_files *files, fp4_error *error) {
    const fp4_operand_file *given = files->operands;
    if (given[FP4_OPERAND_B2].name)
        return fp4_fail(error, FP4_INVALID, "--recipe none takes no --b2");
    if (given[FP4_OPERAND_A].calibrated || given[FP4_OPERAND_B].calibrated)
        return fp4_fail(error, FP4_INVALID,
                        "--recipe none quantizes nothing, so it takes no calibrated tensor scale");
    return FP4_OK;
}

/* B's rows may have a tensor scale for each band, which fp4_tensor_load_matrix refuses. */
static fp4_status load_weights(fp4_pool *pool, const fp4_operand_file *file, fp4_tensor *b,
                               fp4_error *error) {
    FP4_TRY(fp4_tensor_load(pool, file->name, &file->options, b, error));
    if (b->stored.rank > 2 && fp4_array_rows(&b->stored) != b->stored.shape[b->stored.rank - 2])
        return fp4_tensor_load_matrix(pool, file->name, &file->options, b, error);
    if (!b->quantized)
        return fp4_fail(
            error, FP4_INVALID,
            "%s: with --recipe none, B is quantized already; 'fp4lab quantize' does that", b->name);
    return FP4_OK;
}

static fp4_status load_weight_only(fp4_pool *pool, const fp4_operand_files *files,
                                   fp4_linear *linear, fp4_error *error) {
    const fp4_operand_file *given = files->operands;
    fp4_tensor tensors[2], *a = &tensors[FP4_OPERAND_A], *b = &tensors[FP4_OPERAND_B];
    FP4_TRY(refuse_quantizing(files, error));
    FP4_TRY(fp4_tensor_load_matrix(pool, given[FP4_OPERAND_A].name, &given[FP4_OPERAND_A].options,
                                   a, error));
    FP4_TRY(load_weights(pool, &given[FP4_OPERAND_B], b, error));
    if (a->quantized)
        return fp4_fail(error, FP4_INVALID,
                        "%s: it is quantized, but --recipe none is for a float A", a->name);
    FP4_TRY(check_shapes(tensors, FP4_COUNT(tensors), error));
    *linear = (fp4_linear){.a = a->floats,
                           .b = b->matrix,
                           .bands = {b->stack_scales ? b->bands : 0, b->stack_scales, NULL},
                           .out_type = files->out_type_given ? files->out_type : FP4_BF16};
    return fp4_about(a->name, fp4_linear_validate(linear, error), error);
}

static fp4_status load_bias(fp4_pool *pool, const char *name, fp4_linear *linear,
                            fp4_error *error) {
    fp4_tensor bias;
    FP4_TRY(fp4_tensor_load(pool, name, NULL, &bias, error));
    if (bias.quantized)
        return fp4_fail(error, FP4_INVALID, "%s: it is quantized, but a bias is floats", name);
    linear->bias = bias.floats;
    return fp4_about(name, fp4_linear_validate(linear, error), error);
}

fp4_status fp4_dense_load(fp4_pool *pool, const fp4_operand_files *files, int is_weight_only,
                          const char *bias, fp4_loaded_dense *loaded, fp4_error *error) {
    *loaded = (fp4_loaded_dense){.dense.linear = &loaded->linear, .is_weight_only = is_weight_only};
    const fp4_product *product = &loaded->quantized.product;
    FP4_TRY(is_weight_only ? load_weight_only(pool, files, &loaded->linear, error)
                           : fp4_product_load(pool, files, &loaded->quantized, error));
    if (!is_weight_only && !bias) {
        loaded->dense = (fp4_dense){.product = product};
    } else if (!is_weight_only) {
        float *values =
            fp4_pool_alloc(pool, product->a.rows * product->a.cols, sizeof *values, error);
        FP4_TRY(values ? fp4_linear_of_product(product, values, &loaded->linear, error)
                       : FP4_NO_MEMORY);
    }
    return bias ? load_bias(pool, bias, &loaded->linear, error) : FP4_OK;
}

/* Whether the sizes other than 1 are those of [m, n] or [n, m]. */
static int is_shape_of(const fp4_array *shape, int64_t m, int64_t n) {
    int fits = fp4_array_count(shape) == m * n;
    for (int i = 0; i < shape->rank; i++)
        fits &= shape->shape[i] == 1 || shape->shape[i] == m || shape->shape[i] == n;
    return fits;
}

fp4_status fp4_result_load(fp4_pool *pool, const char *name, int out_type_given,
                           fp4_loaded_dense *loaded, fp4_tensor *result, fp4_error *error) {
    fp4_dense_shape shape = fp4_dense_shape_of(loaded->dense);
    int64_t m = shape.m, n = shape.n;
    FP4_TRY(fp4_tensor_load(pool, name, NULL, result, error));
    if (result->quantized || !is_shape_of(&result->stored, m, n))
        return fp4_fail(error, FP4_INVALID, "%s: it is %s%s, but C is [%" PRId64 ", %" PRId64 "]",
                        name, result->quantized ? "quantized " : "",
                        fp4_array_shape_text(&result->stored).text, m, n);
    const fp4_floats *floats = &result->floats;
    fp4_dtype type = fp4_tensor_settle_type(result, shape.out_type);
    if (type == FP4_F64)
        type = fp4_floats_fit(floats, shape.out_type) ? shape.out_type : FP4_F32;
    if (out_type_given && type != shape.out_type)
        return fp4_fail(error, FP4_INVALID, "%s: it holds %s values, but --out-type is %s", name,
                        fp4_dtype_name(floats->type), fp4_dtype_name(shape.out_type));
    void *values = fp4_pool_alloc(pool, m * n, fp4_dtype_size(type), error);
    if (!values)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < m * n; i++)
        fp4_store(type, values, i, fp4_load(floats->type, floats->values, i));
    loaded->quantized.product.out_type = loaded->linear.out_type = type;
    result->floats = (fp4_floats){type, m, n, values};
    result->stored = (fp4_array){.element = (fp4_element)type, .rank = 2, .shape = {m, n}};
    return FP4_OK;
}

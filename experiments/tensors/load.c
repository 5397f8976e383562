/* From a name on the command line to a tensor. */
#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/named.h"
#include "experiments/tensors/npy.h"
#include "experiments/tensors/source.h"
#include "experiments/tensors/stored.h"

static fp4_status load_whole(fp4_pool *pool, const char *text, const fp4_load_options *options,
                             fp4_tensor *tensor, fp4_error *error) {
    fp4_source source;
    FP4_TRY(fp4_source_find(pool, text, &source, error));
    if (source.kind == FP4_SOURCE_NPY) {
        fp4_array array;
        FP4_TRY(fp4_npy_read(pool, source.path, &array, error));
        return fp4_about(text, fp4_floats_load(&array, options, tensor, error), error);
    }
    if (source.kind == FP4_SOURCE_PREFIX) {
        fp4_stored stored;
        FP4_TRY(fp4_stored_read(pool, source.path, &stored, error));
        return fp4_about(text, fp4_stored_assemble(pool, &stored, options, tensor, error), error);
    }
    const char *start = source.name ? fp4_named_start(pool, source.name, error) : NULL;
    if (source.name && !start)
        return FP4_NO_MEMORY;
    fp4_catalog catalog;
    FP4_TRY(fp4_catalog_read(pool, source.path, start, &catalog, error));
    return fp4_about(text, fp4_named_load(pool, &catalog, source.name, options, tensor, error),
                     error);
}

static fp4_status pick(fp4_tensor *tensor, int64_t index, fp4_error *error) {
    fp4_array *shape = &tensor->stored;
    if (shape->rank < 3 || index >= shape->shape[0])
        return fp4_fail(error, FP4_INVALID, "its shape is %s, which %s",
                        fp4_array_shape_text(shape).text,
                        shape->rank < 3 ? "is not a stack of matrices" : "has no such index");
    shape->rank--;
    memmove(shape->shape, shape->shape + 1, (size_t)shape->rank * sizeof *shape->shape);
    int64_t rows = fp4_array_rows(shape);
    int64_t first = index * fp4_array_count(shape);
    if (!tensor->quantized) {
        fp4_floats *floats = &tensor->floats;
        floats->values = (const uint8_t *)floats->values + first * fp4_dtype_size(floats->type);
        floats->rows = rows;
        return FP4_OK;
    }
    tensor->matrix = fp4_tensor_slice(tensor, first, tensor->matrix.cols);
    tensor->matrix.rows = rows;
    if (tensor->stack_scales)
        tensor->stack_scales += index * rows / shape->shape[shape->rank - 2] * tensor->bands;
    if (shape->rank == 2 && tensor->bands == 1)
        tensor->stack_scales = NULL;
    return FP4_OK;
}

static fp4_status load_indexed(fp4_pool *pool, const char *text, const fp4_load_options *options,
                               fp4_tensor *tensor, fp4_error *error) {
    size_t start = fp4_start_of_indices(text);
    /* A file or tensor may itself have brackets in its name. */
    fp4_status status = load_whole(pool, text, options, tensor, text[start] ? NULL : error);
    if (status == FP4_OK || !text[start])
        return status;
    const char *stack = fp4_pool_format(pool, error, "%.*s", (int)start, text);
    if (!stack)
        return FP4_NO_MEMORY;
    FP4_TRY(load_whole(pool, stack, options, tensor, error));
    for (const char *at = text + start; at; at = strchr(at + 1, '['))
        FP4_TRY(fp4_about(text, pick(tensor, strtoll(at + 1, NULL, 10), error), error));
    return FP4_OK;
}

fp4_status fp4_tensor_load(fp4_pool *pool, const char *name, const fp4_load_options *options,
                           fp4_tensor *tensor, fp4_error *error) {
    static const fp4_load_options plain = {0};
    FP4_TRY(load_indexed(pool, name, options ? options : &plain, tensor, error));
    tensor->name = fp4_pool_format(pool, error, "%s", name);
    return tensor->name ? FP4_OK : FP4_NO_MEMORY;
}

fp4_status fp4_tensor_load_matrix(fp4_pool *pool, const char *name, const fp4_load_options *options,
                                  fp4_tensor *tensor, fp4_error *error) {
    FP4_TRY(fp4_tensor_load(pool, name, options, tensor, error));
    const fp4_array *shape = &tensor->stored;
    if (shape->rank > 2 && fp4_array_rows(shape) != shape->shape[shape->rank - 2])
        return fp4_fail(error, FP4_INVALID, "%s: it is a stack %s; pick a matrix, as in '%s[0]'",
                        name, fp4_array_shape_text(shape).text, name);
    for (int64_t band = 1; tensor->stack_scales && band < tensor->bands; band++)
        if (tensor->stack_scales[band] != tensor->stack_scales[0])
            return fp4_fail(error, FP4_INVALID,
                            "%s: its rows have different tensor scales; name one part", name);
    return FP4_OK;
}

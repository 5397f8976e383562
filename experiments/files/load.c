/* From a name on the command line to a tensor. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/files/npy.h"
#include "experiments/files/source.h"
#include "experiments/files/stored.h"

static fp4_status take_floats(const fp4_array *array, const fp4_load_options *options,
                              fp4_tensor *tensor, fp4_error *error) {
    if (array->element > FP4_ELEMENT_BITS16)
        return fp4_fail(error, FP4_INVALID,
                        "its type is %s: neither bf16, f16, f32 or f64, nor FP4 codes with their "
                        "scales beside them",
                        array->type_name);
    if (fp4_array_count(array) == 0)
        return fp4_fail(error, FP4_INVALID, "its shape is %s, which holds nothing",
                        fp4_array_shape_text(array).text);
    if (options->layouts)
        return fp4_fail(error, FP4_INVALID, "it holds floats, which have no shuffled layout");
    fp4_dtype type = array->element == FP4_ELEMENT_BITS16 ? FP4_BF16 : (fp4_dtype)array->element;
    *tensor =
        (fp4_tensor){.floats = {type, fp4_array_rows(array), fp4_array_cols(array), array->values},
                     .stored = *array};
    tensor->stored.values = NULL;
    return FP4_OK;
}

static fp4_status take_named(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                             const fp4_load_options *options, fp4_tensor *tensor,
                             fp4_error *error) {
    fp4_stored stored;
    FP4_TRY(fp4_stored_find(pool, catalog, name, &stored, error));
    if (stored.convention)
        return fp4_stored_assemble(pool, &stored, options, tensor, error);
    const fp4_entry *entry = fp4_catalog_find(catalog, name, "");
    if (!entry)
        entry = fp4_catalog_find(catalog, name, ".weight");
    if (!entry)
        return fp4_fail(error, FP4_INVALID,
                        "no such tensor; 'fp4lab inspect' lists a file's tensors");
    return take_floats(&entry->array, options, tensor, error);
}

/* A file that holds just one X or Q needs no name. */
static fp4_status take_only(fp4_pool *pool, const fp4_catalog *catalog,
                            const fp4_load_options *options, fp4_tensor *tensor, fp4_error *error) {
    if (catalog->count == 1)
        return take_named(pool, catalog, catalog->entries[0].name, options, tensor, error);
    for (int64_t i = 0; i < catalog->count && catalog->count <= 3; i++) {
        fp4_stored stored;
        FP4_TRY(fp4_stored_find(pool, catalog, catalog->entries[i].name, &stored, error));
        int parts = 1 + (catalog->container != FP4_GGUF) + (stored.scaling != FP4_UNSCALED);
        if (stored.convention && parts == catalog->count)
            return fp4_stored_assemble(pool, &stored, options, tensor, error);
    }
    return fp4_fail(error, FP4_INVALID,
                    "it holds %" PRId64
                    " tensors; name one as FILE:NAME ('fp4lab inspect' lists them)",
                    catalog->count);
}

static fp4_status load_whole(fp4_pool *pool, const char *text, const fp4_load_options *options,
                             fp4_tensor *tensor, fp4_error *error) {
    fp4_source source;
    FP4_TRY(fp4_source_find(pool, text, &source, error));
    if (source.kind == FP4_SOURCE_NPY) {
        fp4_array array;
        FP4_TRY(fp4_npy_read(pool, source.path, &array, error));
        return fp4_about(text, take_floats(&array, options, tensor, error), error);
    }
    if (source.kind == FP4_SOURCE_PREFIX) {
        fp4_stored stored;
        FP4_TRY(fp4_stored_read(pool, source.path, &stored, error));
        return fp4_about(text, fp4_stored_assemble(pool, &stored, options, tensor, error), error);
    }
    const char *layer = source.name ? fp4_layer_name(pool, source.name, error) : NULL;
    if (source.name && !layer)
        return FP4_NO_MEMORY;
    fp4_catalog catalog;
    FP4_TRY(fp4_catalog_read(pool, source.path, layer, &catalog, error));
    fp4_status status = source.name
                            ? take_named(pool, &catalog, source.name, options, tensor, error)
                            : take_only(pool, &catalog, options, tensor, error);
    return fp4_about(text, status, error);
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
        tensor->stack_scales += index * rows / shape->shape[shape->rank - 2];
    if (shape->rank == 2)
        tensor->stack_scales = NULL;
    return FP4_OK;
}

/* Where the indices that end `text`, such as "[2][0]", begin. */
static size_t start_of_indices(const char *text) {
    size_t start = strlen(text);
    while (start > 0 && text[start - 1] == ']') {
        size_t digits = start - 1;
        while (digits > 0 && text[digits - 1] >= '0' && text[digits - 1] <= '9')
            digits--;
        if (digits == 0 || digits == start - 1 || text[digits - 1] != '[')
            break;
        start = digits - 1;
    }
    return start;
}

static fp4_status load_indexed(fp4_pool *pool, const char *text, const fp4_load_options *options,
                               fp4_tensor *tensor, fp4_error *error) {
    size_t start = start_of_indices(text);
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
    return FP4_OK;
}

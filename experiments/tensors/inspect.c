#include "experiments/tensors/inspect.h"

#include <math.h>
#include <string.h>

#include "experiments/tensors/npy.h"
#include "experiments/tensors/source.h"
#include "reference/blocks.h"

static void describe_quantized(const fp4_tensor *tensor, fp4_depth depth, fp4_listed *item) {
    const fp4_matrix *matrix = &tensor->matrix;
    item->convention = tensor->convention;
    item->layouts = tensor->layouts;
    item->format = matrix->format;
    item->shape = tensor->stored;
    item->tensor_scale = matrix->tensor_scale;
    item->scale_per_matrix = tensor->stack_scales != NULL;
    const double *values = fp4_scale_table(matrix->format);
    int64_t blocks = fp4_row_blocks(matrix);
    for (int64_t i = 0; depth == FP4_SURVEY_SCALES && i < matrix->rows * blocks; i++) {
        item->negative_scales += values[matrix->scales[i]] < 0;
        if (isnan(values[matrix->scales[i]]) && item->nan_scales++ == 0) {
            item->nan_row = i / blocks;
            item->nan_block = i % blocks;
        }
    }
}

/* With a pool of its own, so that a checkpoint's tensors are not all in memory at once. */
static fp4_status describe_entry(fp4_pool *pool, const fp4_catalog *catalog,
                                 const fp4_load_options *options, fp4_depth depth, fp4_listed *item,
                                 fp4_error *error) {
    fp4_pool scratch = {0};
    fp4_error fault;
    fp4_stored stored;
    fp4_tensor tensor;
    fp4_status status = fp4_stored_find(&scratch, catalog, item->name, &stored, &fault);
    item->convention = stored.convention;
    memcpy(item->parts, stored.parts, sizeof item->parts);
    if (status == FP4_OK && stored.convention) {
        status = fp4_stored_assemble(&scratch, &stored, options, &tensor, &fault);
        if (status == FP4_OK)
            describe_quantized(&tensor, depth, item);
    }
    fp4_pool_free(&scratch);
    if (status == FP4_OK)
        return FP4_OK;
    item->fault = fp4_pool_format(pool, error, "%s", fault.text);
    return item->fault ? FP4_OK : FP4_NO_MEMORY;
}

fp4_status fp4_catalog_list(fp4_pool *pool, const fp4_catalog *catalog,
                            const fp4_load_options *options, fp4_depth depth, fp4_listing *listing,
                            fp4_error *error) {
    fp4_listed *items = fp4_pool_alloc(pool, catalog->count, sizeof *items, error);
    *listing = (fp4_listing){items, catalog->count};
    if (!items)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < catalog->count; i++) {
        fp4_listed *item = &items[i];
        item->entry = &catalog->entries[i];
        item->name = item->entry->name;
        item->array = item->entry->array;
        item->layer = fp4_layer_name(pool, item->name, error);
        if (!item->layer)
            return FP4_NO_MEMORY;
        FP4_TRY(describe_entry(pool, catalog, options, depth, item, error));
        for (int part = FP4_STORED_SCALES; part < FP4_STORED_PARTS && !item->fault; part++)
            if (item->parts[part])
                items[item->parts[part] - catalog->entries].is_part = 1;
    }
    return FP4_OK;
}

fp4_status fp4_inspect(fp4_pool *pool, const char *name, const fp4_load_options *options,
                       fp4_depth depth, fp4_listing *listing, fp4_error *error) {
    fp4_source source;
    int found = fp4_source_find(pool, name, &source, NULL) == FP4_OK;
    if (found && source.kind == FP4_SOURCE_CATALOG && !source.name) {
        fp4_catalog catalog;
        FP4_TRY(fp4_catalog_read(pool, source.path, NULL, &catalog, error));
        return fp4_catalog_list(pool, &catalog, options, depth, listing, error);
    }
    *listing = (fp4_listing){fp4_pool_alloc(pool, 1, sizeof(fp4_listed), error), 1};
    fp4_listed *item = listing->items;
    if (!item)
        return FP4_NO_MEMORY;
    item->name = name;
    if (found && source.kind == FP4_SOURCE_NPY)
        return fp4_npy_read(pool, name, &item->array, error);
    fp4_tensor tensor;
    FP4_TRY(fp4_tensor_load(pool, name, options, &tensor, error));
    if (tensor.quantized)
        describe_quantized(&tensor, depth, item);
    else
        item->array = tensor.stored;
    return FP4_OK;
}

#include "tests/fuzz/exercise.h"

#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/named.h"
#include "experiments/tensors/stored.h"
#include "reference/blocks.h"
#include "reference/layouts.h"

/* The ends are enough: the input is one allocation, which ASan guards. */
void exercise_bytes(const void *bytes, int64_t count) {
    const volatile uint8_t *array = bytes;
    if (count > 0)
        (void)(array[0] + array[count - 1]);
}

static void exercise_stored(fp4_pool *pool, const fp4_stored *stored, int layouts) {
    fp4_error error;
    fp4_tensor tensor;
    fp4_load_options options = {.layouts = layouts};
    if (fp4_stored_assemble(pool, stored, &options, &tensor, &error) != FP4_OK)
        return;
    const fp4_matrix *matrix = &tensor.matrix;
    if (fp4_matrix_validate(matrix, &error) != FP4_OK ||
        matrix->rows * matrix->cols != fp4_array_count(&tensor.stored))
        abort();
    exercise_bytes(matrix->data, matrix->rows * matrix->cols / 2);
    exercise_bytes(matrix->scales, matrix->rows * fp4_row_blocks(matrix));
    (void)fp4_tensor_slice(&tensor, (matrix->rows - 1) * matrix->cols, matrix->cols);
}

/* The tensor with those of the same name but for its first 0. */
static void exercise_stack(fp4_pool *pool, const fp4_catalog *catalog, const char *name) {
    const char *zero = strchr(name, '0');
    const char *pattern =
        zero ? fp4_pool_format(pool, NULL, "%.*s*{,}%s", (int)(zero - name), name, zero + 1) : NULL;
    fp4_tensor tensor;
    if (pattern &&
        fp4_named_load(pool, catalog, pattern, &(fp4_load_options){0}, &tensor, NULL) == FP4_OK &&
        tensor.quantized)
        (void)fp4_tensor_scale_at(&tensor, tensor.matrix.rows - 1);
}

void exercise_catalog(fp4_pool *pool, const fp4_catalog *catalog) {
    for (int64_t i = 0; i < catalog->count; i++) {
        const fp4_entry *entry = &catalog->entries[i];
        if (fp4_catalog_find(catalog, entry->name, "") != entry)
            abort();
        exercise_bytes(entry->array.values, entry->bytes);
        exercise_bytes(entry->array.values, fp4_array_bytes(&entry->array));
        fp4_error error;
        fp4_stored stored;
        exercise_stack(pool, catalog, entry->name);
        if (fp4_stored_find(pool, catalog, entry->name, &stored, &error) != FP4_OK ||
            !stored.convention)
            continue;
        exercise_stored(pool, &stored, 0);
        exercise_stored(pool, &stored, FP4_HIGH_FIRST | FP4_PLAIN_SCALES);
        for (int layout = 0; layout < FP4_LAYOUT_COUNT; layout++)
            exercise_stored(pool, &stored, 1 << layout);
    }
}

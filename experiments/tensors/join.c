#include "experiments/tensors/join.h"

#include <string.h>

static int is_same_kind(const fp4_tensor *a, const fp4_tensor *b) {
    if (a->quantized != b->quantized || a->stored.rank != b->stored.rank ||
        (a->stored.rank == 2 && a->stored.shape[1] != b->stored.shape[1]))
        return 0;
    if (!a->quantized)
        return a->stored.element == b->stored.element;
    return a->matrix.format == b->matrix.format &&
           a->matrix.tensor_scale.scaling == b->matrix.tensor_scale.scaling;
}

static fp4_status check_members(const fp4_joining *all, fp4_error *error) {
    const fp4_tensor *first = all->members;
    if (first->stored.rank != 2 && (first->quantized || first->stored.rank != 1))
        return fp4_fail(error, FP4_INVALID,
                        "%s is %s, but only matrices and vectors of floats can be joined",
                        first->name, fp4_array_shape_text(&first->stored).text);
    for (int64_t i = 1; i < all->matrices * all->joined; i++) {
        const fp4_tensor *member = &all->members[i];
        const fp4_tensor *model = i < all->joined ? first : &all->members[i % all->joined];
        if (!is_same_kind(model, member) ||
            (i >= all->joined && model->stored.shape[0] != member->stored.shape[0]))
            return fp4_fail(error, FP4_INVALID,
                            "%s %s and %s %s differ in shape, type or kind of tensor scale",
                            model->name, fp4_array_shape_text(&model->stored).text, member->name,
                            fp4_array_shape_text(&member->stored).text);
    }
    return FP4_OK;
}

typedef enum part { FLOATS, CODES, SCALES } part;

static fp4_mapping bytes_of(const fp4_tensor *member, part which) {
    int64_t count = fp4_array_count(&member->stored);
    if (which == FLOATS)
        return (fp4_mapping){member->floats.values, count * fp4_dtype_size(member->floats.type)};
    if (which == CODES)
        return (fp4_mapping){member->matrix.data, count / 2};
    return (fp4_mapping){member->matrix.scales, count / fp4_block_size(member->matrix.format)};
}

static const uint8_t *concatenate(fp4_pool *pool, const fp4_joining *all, part which,
                                  fp4_error *error) {
    int64_t each = 0;
    for (int i = 0; i < all->joined; i++)
        each += bytes_of(&all->members[i], which).size;
    uint8_t *whole = fp4_pool_alloc(pool, all->matrices, each, error);
    for (int64_t i = 0, at = 0; whole && i < all->matrices * all->joined; i++) {
        fp4_mapping piece = bytes_of(&all->members[i], which);
        memcpy(whole + at, piece.bytes, (size_t)piece.size);
        at += piece.size;
    }
    return whole;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Bands are equal, so a member with more rows than another gets several. */
static fp4_status join_tensor_scales(fp4_pool *pool, const fp4_joining *all, int64_t rows,
                                     fp4_tensor *tensor, fp4_error *error) {
    int64_t band = rows;
    for (int i = 0; i < all->joined; i++)
        band = common_divisor(band, all->members[i].matrix.rows);
    tensor->bands = rows / band;
    float *next = fp4_pool_alloc(pool, all->matrices * tensor->bands, sizeof *next, error);
    if (!next)
        return FP4_NO_MEMORY;
    tensor->stack_scales = next;
    for (int64_t i = 0; i < all->matrices * all->joined; i++)
        for (int64_t row = 0; row < all->members[i].matrix.rows; row += band)
            *next++ = all->members[i].matrix.tensor_scale.value;
    return FP4_OK;
}

fp4_status fp4_tensors_join(fp4_pool *pool, const fp4_joining *all, fp4_tensor *tensor,
                            fp4_error *error) {
    FP4_TRY(check_members(all, error));
    *tensor = all->members[0];
    fp4_array *shape = &tensor->stored;
    for (int i = 1; i < all->joined; i++)
        shape->shape[0] += all->members[i].stored.shape[0];
    int64_t rows = shape->shape[0];
    if (all->is_stack) {
        memmove(shape->shape + 1, shape->shape, (size_t)shape->rank++ * sizeof *shape->shape);
        shape->shape[0] = all->matrices;
    }
    if (!tensor->quantized) {
        tensor->floats = (fp4_floats){tensor->floats.type, fp4_array_rows(shape),
                                      fp4_array_cols(shape), concatenate(pool, all, FLOATS, error)};
        return tensor->floats.values ? FP4_OK : FP4_NO_MEMORY;
    }
    fp4_matrix *matrix = &tensor->matrix;
    matrix->rows = fp4_array_rows(shape);
    matrix->data = concatenate(pool, all, CODES, error);
    matrix->scales = concatenate(pool, all, SCALES, error);
    if (!matrix->data || !matrix->scales)
        return FP4_NO_MEMORY;
    if (matrix->tensor_scale.scaling == FP4_UNSCALED)
        return FP4_OK;
    return join_tensor_scales(pool, all, rows, tensor, error);
}

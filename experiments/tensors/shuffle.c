#include "experiments/tensors/shuffle.h"

#include <inttypes.h>

#include "support/sizes.h"

static fp4_status measure(fp4_layout layout, const fp4_array *plain, fp4_extent *extent,
                          int64_t *bytes, fp4_error *error) {
    FP4_TRY(fp4_array_validate(plain, error));
    if (plain->rank < 2 || plain->rank > 3 || fp4_array_count(plain) == 0)
        return fp4_fail(error, FP4_INVALID, "the plain shape is %s, not [R, C] or [R, C, L]",
                        fp4_array_shape_text(plain).text);
    *extent =
        (fp4_extent){plain->shape[0], plain->shape[1], plain->rank == 3 ? plain->shape[2] : 1};
    return fp4_layout_bytes(layout, *extent, bytes, error);
}

static fp4_array shuffled_shape(fp4_layout layout, fp4_extent extent, int64_t bytes) {
    int64_t each = bytes / extent.batches;
    if (layout == FP4_GPUMODE_6D)
        return (fp4_array){.rank = 6,
                           .shape = {32, 4, fp4_divide_up(extent.rows, 128), 4,
                                     fp4_divide_up(extent.cols, 4), extent.batches}};
    int64_t rows = layout == FP4_AITER_SCALES ? fp4_round_up(extent.rows, 256) : extent.rows;
    fp4_array array = {0};
    if (extent.batches > 1)
        array.shape[array.rank++] = extent.batches;
    int flat = layout == FP4_BLOCKED || layout == FP4_8X4;
    if (!flat)
        array.shape[array.rank++] = rows;
    array.shape[array.rank++] = flat ? each : each / rows;
    return array;
}

fp4_status fp4_array_shuffle(fp4_pool *pool, fp4_layout layout, const fp4_array *plain,
                             fp4_array *shuffled, fp4_error *error) {
    fp4_extent extent;
    int64_t bytes = 0;
    FP4_TRY(measure(layout, plain, &extent, &bytes, error));
    uint8_t *values = fp4_pool_alloc(pool, bytes, 1, error);
    if (!values)
        return FP4_NO_MEMORY;
    *shuffled = shuffled_shape(layout, extent, bytes);
    shuffled->element = FP4_ELEMENT_U8;
    shuffled->values = values;
    return fp4_layout_to(layout, extent, plain->values, 0, values, error);
}

fp4_status fp4_array_unshuffle(fp4_pool *pool, fp4_layout layout, const fp4_array *shuffled,
                               fp4_array *plain, fp4_error *error) {
    fp4_extent extent;
    int64_t bytes = 0;
    FP4_TRY(measure(layout, plain, &extent, &bytes, error));
    if (bytes != fp4_array_bytes(shuffled))
        return fp4_fail(error, FP4_INVALID,
                        "it holds %" PRId64 " bytes, but %s in %s takes %" PRId64,
                        fp4_array_bytes(shuffled), fp4_array_shape_text(plain).text,
                        fp4_layout_name(layout), bytes);
    uint8_t *values = fp4_pool_alloc(pool, fp4_array_count(plain), 1, error);
    if (!values)
        return FP4_NO_MEMORY;
    plain->element = FP4_ELEMENT_U8;
    plain->values = values;
    return fp4_layout_from(layout, extent, shuffled->values, values, error);
}

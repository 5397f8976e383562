#include "experiments/tensors/array.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    int elements, bytes;
} units[] = {
    [FP4_ELEMENT_BF16] = {1, 2},         [FP4_ELEMENT_F16] = {1, 2},
    [FP4_ELEMENT_F32] = {1, 4},          [FP4_ELEMENT_F64] = {1, 8},
    [FP4_ELEMENT_BITS16] = {1, 2},       [FP4_ELEMENT_U8] = {1, 1},
    [FP4_ELEMENT_V1] = {1, 1},           [FP4_ELEMENT_E4M3] = {1, 1},
    [FP4_ELEMENT_E8M0] = {1, 1},         [FP4_ELEMENT_F4] = {2, 1},
    [FP4_ELEMENT_GGUF_MXFP4] = {32, 17}, [FP4_ELEMENT_GGUF_NVFP4] = {64, 36},
    [FP4_ELEMENT_WORD] = {1, 4},         [FP4_ELEMENT_I64] = {1, 8},
    [FP4_ELEMENT_OTHER] = {1, 0},
};

fp4_status fp4_array_validate(const fp4_array *array, fp4_error *error) {
    int64_t count = 1;
    for (int i = 0; i < array->rank; i++) {
        int64_t size = array->shape[i] == 0 ? 1 : array->shape[i];
        if (size < 0 || size > FP4_MAX_ELEMENTS / count)
            return fp4_fail(error, FP4_INVALID, "the shape %s is negative or over 2^48 elements",
                            fp4_array_shape_text(array).text);
        count *= size;
    }
    return FP4_OK;
}

int64_t fp4_array_cols(const fp4_array *array) {
    return array->rank > 0 ? array->shape[array->rank - 1] : 1;
}

int64_t fp4_array_rows(const fp4_array *array) {
    int64_t rows = 1;
    for (int i = 0; i + 1 < array->rank; i++)
        rows *= array->shape[i];
    return rows;
}

int64_t fp4_array_count(const fp4_array *array) {
    return fp4_array_rows(array) * fp4_array_cols(array);
}

int64_t fp4_array_bytes(const fp4_array *array) {
    return fp4_array_count(array) / units[array->element].elements * units[array->element].bytes;
}

fp4_shape_text fp4_array_shape_text(const fp4_array *array) {
    fp4_shape_text shape = {"["};
    size_t used = 1;
    for (int i = 0; i < array->rank; i++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 i ? ", " : "", array->shape[i]);
    shape.text[used] = ']';
    return shape;
}

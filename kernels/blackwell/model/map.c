#include "kernels/blackwell/model/map.h"

#include <stddef.h>

static const char *find_fault(const fp4_boxed_array *array) {
    if ((uintptr_t)array->start % 16)
        return "the array is not aligned to 16 bytes";
    for (int i = 0; i < 3; i++) {
        if (array->sizes[i] < 1 || array->sizes[i] > INT64_C(1) << 32)
            return "a size is not from 1 to 2^32";
        if (array->box[i] < 1 || array->box[i] > 256)
            return "a side of the box is not from 1 to 256";
    }
    if (array->sizes[0] % 4 || array->box[0] % 4)
        return "a row is not a multiple of 16 bytes";
    if (4.0 * (double)array->sizes[0] * (double)array->sizes[1] >= 0x1p40)
        return "a stride is 2^40 bytes or more";
    return array->swizzled && array->box[0] != 32 ? "a swizzled box's rows are not 128 bytes"
                                                  : NULL;
}

fp4_status fp4_sm_encode_map(const fp4_boxed_array *array, fp4_sm_map *map, fp4_error *error) {
    const char *fault = find_fault(array);
    if (fault)
        return fp4_fail(error, FP4_INVALID, "the model refused a tensor map: %s", fault);
    *map = (fp4_sm_map){.mark = FP4_SM_MAP_MARK, .array = *array};
    return FP4_OK;
}

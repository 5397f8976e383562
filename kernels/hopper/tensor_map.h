/* Describing an array to the copy engine (TMA), which then fetches boxes of it. */
#ifndef FP4_KERNELS_HOPPER_TENSOR_MAP_H
#define FP4_KERNELS_HOPPER_TENSOR_MAP_H

#include <cuda.h>

#include "kernels/runtime.h"

FP4_BEGIN_C

/* A dense array of 32-bit words, fastest dimension first. What a box holds beyond it reads as 0. */
typedef struct fp4_boxed_array {
    const void *start;
    int64_t sizes[3];
    int box[3];
    int swizzled; /* as a panel is; the box's rows are then 128 bytes */
} fp4_boxed_array;

fp4_status fp4_tensor_map(fp4_device *device, const fp4_boxed_array *array, CUtensorMap *map,
                          fp4_error *error);

FP4_END_C
#endif

/* Describing an array to TMA, which then fetches boxes of it. */
#ifndef FP4_KERNELS_CUDA_TENSOR_MAP_H
#define FP4_KERNELS_CUDA_TENSOR_MAP_H

#include <cuda.h>

#include "kernels/boxed_array.h"
#include "kernels/runtime.h"

FP4_BEGIN_C

fp4_status fp4_tensor_map(fp4_device *device, const fp4_boxed_array *array, CUtensorMap *map,
                          fp4_error *error);

FP4_END_C
#endif

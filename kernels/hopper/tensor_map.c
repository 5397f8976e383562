#include "kernels/hopper/tensor_map.h"

#include "kernels/hopper/context.h"

fp4_status fp4_tensor_map(fp4_device *device, const fp4_boxed_array *array, CUtensorMap *map,
                          fp4_error *error) {
    const fp4_cuda_context *cuda = device->context;
    __typeof__(&cuTensorMapEncodeTiled) encode = (__typeof__(encode))cuda->encode_tensor_map;
    if (!encode)
        return fp4_fail(error, FP4_UNSUPPORTED, "the NVIDIA driver has no tensor maps");
    cuuint64_t sizes[3];
    cuuint32_t box[3];
    for (int i = 0; i < 3; i++) {
        sizes[i] = (cuuint64_t)array->sizes[i];
        box[i] = (cuuint32_t)array->box[i];
    }
    cuuint64_t strides[2] = {4 * sizes[0], 4 * sizes[0] * sizes[1]};
    cuuint32_t every[3] = {1, 1, 1};
    CUresult result =
        encode(map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 3, (void *)array->start, sizes, strides, box,
               every, CU_TENSOR_MAP_INTERLEAVE_NONE,
               array->swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
               CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS)
        return fp4_fail(error, FP4_INVALID, "the driver refused a tensor map (error %d)",
                        (int)result);
    return FP4_OK;
}

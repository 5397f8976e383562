#include "kernels/cuda/tensor_map.h"

#include "kernels/cuda/context.h"

static int word_bytes(const fp4_boxed_array *array) {
    return array->doubled ? 8 : 4;
}

static int64_t row_bytes(const fp4_boxed_array *array) {
    return word_bytes(array) * array->sizes[0];
}

/* L2 can round each request up to 256 bytes. That helps a box's short rows, and slows long ones. */
static CUtensorMapL2promotion promotion(const fp4_boxed_array *array) {
    return word_bytes(array) * array->box[0] > 512 ? CU_TENSOR_MAP_L2_PROMOTION_NONE
                                                   : CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
}

static CUresult encode(const fp4_cuda_context *cuda, const fp4_boxed_array *array,
                       CUtensorMap *map) {
    cuuint64_t sizes[3];
    cuuint32_t box[3];
    for (int i = 0; i < 3; i++) {
        sizes[i] = (cuuint64_t)array->sizes[i];
        box[i] = (cuuint32_t)array->box[i];
    }
    cuuint64_t strides[2] = {row_bytes(array), row_bytes(array) * sizes[1]};
    cuuint32_t every[3] = {1, 1, 1};
    __typeof__(&cuTensorMapEncodeTiled) tiled = (__typeof__(tiled))cuda->encode_tensor_map;
    return tiled(map,
                 array->doubled ? CU_TENSOR_MAP_DATA_TYPE_UINT64 : CU_TENSOR_MAP_DATA_TYPE_UINT32,
                 3, (void *)array->start, sizes, strides, box, every, CU_TENSOR_MAP_INTERLEAVE_NONE,
                 array->swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
                 promotion(array), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/* On Blackwell some drivers set a bit that suits only arrays of 128 KiB or more, and TMA may then
 * fault. Clearing it is NVIDIA's remedy. A driver's version does not tell whether it needs that. */
static void mend_small_map(const fp4_device *device, const fp4_boxed_array *array,
                           CUtensorMap *map) {
    int64_t bytes = row_bytes(array) * array->sizes[1] * array->sizes[2];
    if (device->architecture >= 100 && bytes < 128 << 10)
        map->opaque[1] &= ~(UINT64_C(1) << 21);
}

fp4_status fp4_tensor_map(fp4_device *device, const fp4_boxed_array *array, CUtensorMap *map,
                          fp4_error *error) {
    const fp4_cuda_context *cuda = device->context;
    if (!cuda->encode_tensor_map)
        return fp4_fail(error, FP4_UNSUPPORTED, "the NVIDIA driver has no tensor maps");
    CUresult result = encode(cuda, array, map);
    /* A thread has no context until its first call to CUDA's runtime, and this is the driver's. */
    if (result == CUDA_ERROR_INVALID_CONTEXT) {
        const char *doing = "giving a new thread its context";
        int index = 0;
        FP4_CUDA_TRY(cudaGetDevice(&index), doing);
        FP4_CUDA_TRY(cudaSetDevice(index), doing);
        result = encode(cuda, array, map);
    }
    if (result != CUDA_SUCCESS)
        return fp4_fail(error, FP4_INVALID, "the driver refused a tensor map (error %d)",
                        (int)result);
    mend_small_map(device, array, map);
    return FP4_OK;
}

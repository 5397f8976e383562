/* The stand-in's device and memory, which are the model's. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/blackwell/blackwell.h"
#include "kernels/blackwell/model/map.h"
#include "tests/plugins/blackwell/card/stand_in.h"

static fp4_error fault;

fp4_device *stand_in_model(void) {
    static fp4_device model;
    if (!model.runtime && fp4_blackwell_model_runtime.open(&model, &fault) != FP4_OK)
        abort();
    return &model;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDA_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    const char *text = getenv("STAND_IN_SM");
    int architecture = text ? (int)strtol(text, NULL, 10) : 100;
    *prop =
        (struct cudaDeviceProp){.name = "NVIDIA stand-in",
                                .major = architecture / 10,
                                .minor = architecture % 10,
                                .multiProcessorCount = 1,
                                .l2CacheSize = 2048,
                                .memoryBusWidth = 8192,
                                .sharedMemPerBlockOptin = (architecture >= 120 ? 99 : 227) << 10};
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    *attr = (struct cudaFuncAttributes){0};
    return func && !getenv("STAND_IN_LACKS_CODE") ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

/* Only the clocks are asked for. */
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
    *value = attr == cudaDevAttrClockRate ? 2000000 : 4000000;
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorLaunchFailure ? fault.text : "the stand-in refuses the call";
}

cudaError_t cudaDeviceSynchronize(void) {
    fp4_device *model = stand_in_model();
    return model->runtime->finish(model, &fault) ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    fp4_device *model = stand_in_model();
    return model->runtime->allocate(model, (int64_t)size, devPtr, NULL) ? cudaErrorMemoryAllocation
                                                                        : cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) {
    if (devPtr)
        stand_in_model()->runtime->release(stand_in_model(), devPtr);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
    return flags == cudaHostAllocMapped ? cudaMalloc(pHost, size) : cudaErrorInvalidValue;
}

cudaError_t cudaFreeHost(void *ptr) {
    return cudaFree(ptr);
}

/* No graph holds a fill or a copy, so these happen at once. */
cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    memset(devPtr, value, count);
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    memcpy(dst, src, count);
    return kind == cudaMemcpyDefault ? cudaStreamSynchronize(stream) : cudaErrorInvalidValue;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
    (void)l2Promotion;
    if ((uintptr_t)tensorMap % 64 || tensorDataType != CU_TENSOR_MAP_DATA_TYPE_UINT32 ||
        tensorRank != 3 || globalStrides[0] != 4 * globalDim[0] ||
        globalStrides[1] != globalStrides[0] * globalDim[1] || elementStrides[0] != 1 ||
        interleave || oobFill)
        return CUDA_ERROR_INVALID_VALUE;
    fp4_boxed_array array = {globalAddress, .swizzled = swizzle == CU_TENSOR_MAP_SWIZZLE_128B};
    for (int i = 0; i < 3; i++) {
        array.sizes[i] = (int64_t)globalDim[i];
        array.box[i] = (int)boxDim[i];
    }
    return fp4_sm_encode_map(&array, (fp4_sm_map *)tensorMap, NULL) ? CUDA_ERROR_INVALID_VALUE
                                                                    : CUDA_SUCCESS;
}

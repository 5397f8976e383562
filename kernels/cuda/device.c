/* Any NVIDIA card as a device: opening it, its memory and launches. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cuda/context.h"
#include "kernels/cuda/cublaslt.h"

enum { SHARED_BYTES_WITHOUT_ASKING = 48 << 10 };

fp4_status fp4_cuda_status(cudaError_t result, const char *doing, fp4_error *error) {
    if (result == cudaSuccess)
        return FP4_OK;
    (void)cudaGetLastError(); /* or the next call would report it again */
    return fp4_fail(error, result == cudaErrorMemoryAllocation ? FP4_NO_MEMORY : FP4_DEVICE_ERROR,
                    "CUDA failed while %s: %s", doing, cudaGetErrorString(result));
}

static fp4_status describe(fp4_device *device, fp4_error *error) {
    int index = 0;
    int driver = 0;
    int clock_khz = 0;
    int memory_khz = 0;
    struct cudaDeviceProp card;
    const char *doing = "describing the device";
    FP4_CUDA_TRY(cudaGetDevice(&index), doing);
    FP4_CUDA_TRY(cudaGetDeviceProperties(&card, index), doing);
    FP4_CUDA_TRY(cudaDriverGetVersion(&driver), doing);
    FP4_CUDA_TRY(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, index), doing);
    FP4_CUDA_TRY(cudaDeviceGetAttribute(&memory_khz, cudaDevAttrMemoryClockRate, index), doing);

    device->architecture = 10 * card.major + card.minor;
    (void)snprintf(device->name, sizeof device->name, "%.90s", card.name);
    (void)snprintf(device->driver, sizeof device->driver, "CUDA %d.%d", driver / 1000,
                   driver % 1000 / 10);
    (void)snprintf(device->compiler, sizeof device->compiler, "%s", fp4_cuda_compiler);
    device->units = card.multiProcessorCount;
    device->clock_mhz = clock_khz / 1000;
    device->cache_bytes = card.l2CacheSize;
    device->shared_bytes = (int64_t)card.sharedMemPerBlockOptin;
    device->peak_bytes_per_s = 2e3 * memory_khz * card.memoryBusWidth / 8;
    return FP4_OK;
}

void fp4_cuda_close(fp4_device *device) {
    fp4_cuda_context *cuda = device->context;
    if (!cuda)
        return;
    fp4_cublas_close(cuda->cublas);
    fp4_cublaslt_close(cuda->cublaslt);
    (void)cudaFree(cuda->flush);
    (void)cudaFreeHost((void *)cuda->released);
    if (cuda->start)
        (void)cudaEventDestroy(cuda->start);
    if (cuda->stop)
        (void)cudaEventDestroy(cuda->stop);
    if (device->stream)
        (void)cudaStreamDestroy(device->stream);
    free(cuda);
    device->context = NULL;
    device->stream = NULL;
}

static fp4_status create_context(fp4_device *device, fp4_error *error) {
    fp4_cuda_context *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the device's context");
    device->context = cuda;
    const char *doing = "opening the device";
    cudaStream_t stream = NULL;
    FP4_CUDA_TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), doing);
    device->stream = stream;
    FP4_CUDA_TRY(cudaEventCreate(&cuda->start), doing);
    FP4_CUDA_TRY(cudaEventCreate(&cuda->stop), doing);
    void *released = NULL;
    FP4_CUDA_TRY(cudaHostAlloc(&released, sizeof *cuda->released, cudaHostAllocMapped), doing);
    cuda->released = released;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL); /* already loaded, and it stays */
    cuda->encode_tensor_map = driver ? dlsym(driver, "cuTensorMapEncodeTiled") : NULL;
    return FP4_OK;
}

fp4_status fp4_cuda_open(fp4_device *device, fp4_cuda_welcome welcome, fp4_error *error) {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "no NVIDIA driver is installed");
    int count = 0;
    cudaError_t found = cudaGetDeviceCount(&count);
    if (found != cudaSuccess)
        return fp4_fail(error, FP4_UNSUPPORTED, "no NVIDIA GPU: %s", cudaGetErrorString(found));
    FP4_TRY(describe(device, error));
    FP4_TRY(welcome(device, error));
    fp4_status status = create_context(device, error);
    if (status != FP4_OK)
        fp4_cuda_close(device);
    return status;
}

static unsigned at_least_one(int64_t size) {
    return size > 0 ? (unsigned)size : 1;
}

/* Setting an attribute costs the host a good part of a launch, so `known` spares most repeats. */
static cudaError_t set_once(const void **known, const void *kernel,
                            enum cudaFuncAttribute attribute, int value) {
    const void **place = &known[(uintptr_t)kernel % FP4_CUDA_KNOWN_KERNELS];
    if (__atomic_load_n(place, __ATOMIC_ACQUIRE) == kernel)
        return cudaSuccess;
    cudaError_t result = cudaFuncSetAttribute(kernel, attribute, value);
    if (result == cudaSuccess)
        __atomic_store_n(place, kernel, __ATOMIC_RELEASE);
    return result;
}

fp4_status fp4_cuda_launch(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    const char *doing = "launching a kernel";
    fp4_cuda_context *cuda = device->context;
    if (!launch->kernel)
        return fp4_fail(error, FP4_INVALID, "no kernel was compiled for this tile size");
    if (launch->grid[0] > INT32_MAX || launch->grid[1] > UINT16_MAX || launch->grid[2] > UINT16_MAX)
        return fp4_fail(error, FP4_INVALID, "a grid is larger than CUDA allows");
    /* Always the device's limit, so that threads which launch one kernel cannot disagree. */
    if (launch->shared_bytes >= SHARED_BYTES_WITHOUT_ASKING)
        FP4_CUDA_TRY(set_once(cuda->large_kernels, launch->kernel,
                              cudaFuncAttributeMaxDynamicSharedMemorySize,
                              (int)device->shared_bytes),
                     doing);
    if (launch->yields_shared)
        FP4_CUDA_TRY(set_once(cuda->yielding_kernels, launch->kernel,
                              cudaFuncAttributePreferredSharedMemoryCarveout,
                              cudaSharedmemCarveoutMaxShared),
                     doing);

    cudaLaunchAttribute attributes[2];
    cudaLaunchConfig_t config = {
        .gridDim = {at_least_one(launch->grid[0]), at_least_one(launch->grid[1]),
                    at_least_one(launch->grid[2])},
        .blockDim = {at_least_one(launch->threads), 1, 1},
        .dynamicSmemBytes = (size_t)launch->shared_bytes,
        .stream = launch->stream,
        .attrs = attributes,
    };
    if (launch->overlap && device->architecture >= 90)
        attributes[config.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
    if (launch->cluster[0] > 1 || launch->cluster[1] > 1 || launch->cluster[2] > 1)
        attributes[config.numAttrs++] = (cudaLaunchAttribute){
            .id = cudaLaunchAttributeClusterDimension,
            .val.clusterDim = {at_least_one(launch->cluster[0]), at_least_one(launch->cluster[1]),
                               at_least_one(launch->cluster[2])}};
    void *arguments[] = {launch->parameters};
    return fp4_cuda_status(cudaLaunchKernelExC(&config, launch->kernel, arguments), doing, error);
}

fp4_status fp4_cuda_allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error) {
    (void)device;
    char doing[64];
    (void)snprintf(doing, sizeof doing, "allocating %" PRId64 " bytes", bytes);
    return fp4_cuda_status(cudaMalloc(memory, (size_t)bytes), doing, error);
}

void fp4_cuda_release(fp4_device *device, void *memory) {
    (void)device;
    (void)cudaFree(memory);
}

fp4_status fp4_cuda_fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                         fp4_error *error) {
    return fp4_cuda_status(cudaMemsetAsync(to, byte, (size_t)bytes, device->stream),
                           "filling memory", error);
}

fp4_status fp4_cuda_copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                         fp4_error *error) {
    return fp4_cuda_status(
        cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, device->stream),
        "copying memory", error);
}

fp4_status fp4_cuda_copy_and_wait(fp4_device *device, void *to, const void *from, int64_t bytes,
                                  fp4_error *error) {
    FP4_TRY(fp4_cuda_copy(device, to, from, bytes, error));
    return fp4_cuda_status(cudaStreamSynchronize(device->stream), "copying memory", error);
}

fp4_status fp4_cuda_finish(fp4_device *device, fp4_error *error) {
    (void)device;
    return fp4_cuda_status(cudaDeviceSynchronize(), "running a kernel", error);
}

/* Device memory that ends at unmapped addresses, by way of the driver's virtual memory calls. */
#include <cuda.h>
#include <dlfcn.h>
#include <inttypes.h>

#include "kernels/cuda/context.h"

/* Wide enough that a stray tile, whose rows lie far apart, starts in it. */
enum { FENCE_BYTES = 16 << 20 };

#define DRIVER_CALLS(EACH)                                                                         \
    EACH(cuMemGetAllocationGranularity)                                                            \
    EACH(cuMemAddressReserve)                                                                      \
    EACH(cuMemAddressFree)                                                                         \
    EACH(cuMemCreate)                                                                              \
    EACH(cuMemRelease)                                                                             \
    EACH(cuMemMap)                                                                                 \
    EACH(cuMemUnmap)                                                                               \
    EACH(cuMemSetAccess)

/* The reserved addresses are a fence, `mapped` bytes of memory, and another fence. */
typedef struct mapper {
#define DECLARE(name) __typeof__(name) *(name);
    DRIVER_CALLS(DECLARE)
    CUmemAllocationProp properties;
    size_t page, fence, mapped;
} mapper;

static size_t whole_pages(size_t bytes, size_t page) {
    return (bytes + page - 1) / page * page;
}

/* Returns 0 if the driver or the device has no virtual memory management. */
static int prepare(mapper *with, int64_t bytes) {
    *with = (mapper){.properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!driver)
        return 0;
    int missing = 0;
#define FIND(name)                                                                                 \
    with->name = (__typeof__(with->name))dlsym(driver, #name);                                     \
    missing |= !with->name;
    DRIVER_CALLS(FIND)
    (void)dlclose(driver); /* the CUDA runtime keeps it loaded */
    if (missing || cudaGetDevice(&with->properties.location.id) != cudaSuccess ||
        with->cuMemGetAllocationGranularity(&with->page, &with->properties,
                                            CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS)
        return 0;
    with->fence = whole_pages(FENCE_BYTES, with->page);
    with->mapped = whole_pages((size_t)bytes, with->page);
    return 1;
}

static CUresult map(const mapper *with, CUdeviceptr start) {
    CUmemGenericAllocationHandle pages = 0;
    CUresult result = with->cuMemCreate(&pages, with->mapped, &with->properties, 0);
    if (result != CUDA_SUCCESS)
        return result;
    result = with->cuMemMap(start, with->mapped, 0, pages, 0);
    (void)with->cuMemRelease(pages); /* they last until they are unmapped */
    if (result != CUDA_SUCCESS)
        return result;
    CUmemAccessDesc access = {with->properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    result = with->cuMemSetAccess(start, with->mapped, &access, 1);
    if (result != CUDA_SUCCESS)
        (void)with->cuMemUnmap(start, with->mapped);
    return result;
}

/* After any failure but a lack of memory, ordinary allocations may still work. */
static fp4_status fail(CUresult result, int64_t bytes, fp4_error *error) {
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fp4_fail(error, FP4_NO_MEMORY, "out of device memory for %" PRId64 " bytes", bytes);
    return fp4_fail(error, FP4_UNSUPPORTED, "the driver cannot map fenced memory (error %d)",
                    (int)result);
}

fp4_status fp4_cuda_allocate_fenced(fp4_device *device, int64_t bytes, void **memory,
                                    fp4_error *error) {
    (void)device;
    mapper with;
    if (!prepare(&with, bytes))
        return fail(CUDA_ERROR_NOT_SUPPORTED, bytes, error);
    CUdeviceptr start = 0;
    size_t reserved = with.mapped + 2 * with.fence;
    CUresult result = with.cuMemAddressReserve(&start, reserved, with.page, 0, 0);
    if (result != CUDA_SUCCESS)
        return fail(result, bytes, error);
    result = map(&with, start + with.fence);
    if (result != CUDA_SUCCESS) {
        (void)with.cuMemAddressFree(start, reserved);
        return fail(result, bytes, error);
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
    *memory = (void *)(start + with.fence + with.mapped - (size_t)bytes);
    return FP4_OK;
}

void fp4_cuda_release_fenced(fp4_device *device, void *memory, int64_t bytes) {
    (void)device;
    mapper with;
    if (!prepare(&with, bytes))
        return;
    (void)cudaDeviceSynchronize(); /* unlike cudaFree, unmapping need not wait for queued work */
    CUdeviceptr start = (CUdeviceptr)memory + (size_t)bytes - with.mapped;
    (void)with.cuMemUnmap(start, with.mapped);
    (void)with.cuMemAddressFree(start - with.fence, with.mapped + 2 * with.fence);
}

/* The runtime table for a gfx950 card: the device, its memory and launches. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cdna4/card/hip.h"
#include "support/sizes.h"

static fp4_status find_module(fp4_hip *hip, const void *image, void **module, fp4_error *error) {
    int at = 0;
    while (at < hip->module_count && hip->modules[at].image != image)
        at++;
    if (!image || at == FP4_HIP_MAX_MODULES)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s",
                        image ? "too many code objects" : "this build had no compiler for gfx950");
    if (at == hip->module_count) {
        FP4_HIP_TRY(hipModuleLoadData(&hip->modules[at].module, image), "loading a code object");
        hip->modules[hip->module_count++].image = image;
    }
    *module = hip->modules[at].module;
    return FP4_OK;
}

static fp4_status find_function(fp4_hip *hip, const fp4_cdna4_kernel *kernel, void **function,
                                fp4_error *error) {
    void *module = NULL;
    (void)pthread_mutex_lock(&hip->lock);
    fp4_status status = find_module(hip, kernel->code_object, &module, error);
    (void)pthread_mutex_unlock(&hip->lock);
    FP4_TRY(status);
    FP4_HIP_TRY(hipModuleGetFunction(function, module, kernel->name), "finding a kernel");
    return FP4_OK;
}

static unsigned extent(int64_t size) {
    return (unsigned)fp4_max(size, 1);
}

static fp4_status launch_kernel(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    fp4_hip *hip = device->context;
    void *function = NULL, *arguments[] = {launch->parameters};
    FP4_TRY(find_function(hip, launch->kernel, &function, error));
    FP4_HIP_TRY(hipModuleLaunchKernel(function, extent(launch->grid[0]), extent(launch->grid[1]),
                                      extent(launch->grid[2]), extent(launch->threads), 1, 1,
                                      (unsigned)launch->shared_bytes, launch->stream, arguments,
                                      NULL),
                "launching a kernel");
    return FP4_OK;
}

static fp4_status describe(fp4_device *device, fp4_error *error) {
    fp4_hip *hip = device->context;
    const char *doing = "describing the device";
    int index = 0, version = 0, clock_khz = 0, lds_bytes = 0;
    FP4_HIP_TRY(hipGetDevice(&index), doing);
    FP4_HIP_TRY(hipRuntimeGetVersion(&version), doing);
    FP4_HIP_TRY(hipDeviceGetName(device->name, sizeof device->name - 1, index), doing);
    FP4_HIP_TRY(hipDeviceGetAttribute(&device->units, FP4_HIP_COMPUTE_UNITS, index), doing);
    FP4_HIP_TRY(hipDeviceGetAttribute(&clock_khz, FP4_HIP_CLOCK_KHZ, index), doing);
    FP4_HIP_TRY(hipDeviceGetAttribute(&lds_bytes, FP4_HIP_LDS_BYTES, index), doing);
    if (!*device->name) /* a card that the system's list of names lacks */
        (void)snprintf(device->name, sizeof device->name, "AMD gfx950");
    (void)snprintf(device->driver, sizeof device->driver, "HIP %d.%d", version / 10000000,
                   version / 100000 % 100);
    (void)snprintf(device->compiler, sizeof device->compiler, "%s", fp4_cdna4_card_compiler);
    device->architecture = 950;
    device->clock_mhz = clock_khz / 1000;
    device->shared_bytes = lds_bytes;
    /* From the MI355X's datasheet. HIP reports only the L2 of one die, not the cache behind it. */
    device->cache_bytes = 256 << 20;
    device->peak_bytes_per_s = 8e12;
    device->peak_ops_per_s = 1e3 * clock_khz * device->units * 16384;
    return FP4_OK;
}

/* Only a gfx950 loads the probes' code object, which spares reading hipDeviceProp_t, whose layout
 * changes with the release. */
static fp4_status find_card(fp4_hip *hip, fp4_error *error) {
    int count = 0;
    if (hip->hipGetDeviceCount(&count) != 0 || count == 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "no AMD GPU: HIP finds no device");
    fp4_cdna4_kernel hold = fp4_cdna4_probes().hold;
    void *function = NULL;
    fp4_status status = find_function(hip, &hold, &function, error);
    if (status == FP4_DEVICE_ERROR)
        return fp4_fail(error, FP4_UNSUPPORTED, "the AMD GPU does not load gfx950 code");
    return status;
}

static fp4_status create_context(fp4_device *device, fp4_error *error) {
    fp4_hip *hip = device->context;
    const char *doing = "opening the device";
    FP4_TRY(fp4_hip_load(hip, error));
    FP4_TRY(find_card(hip, error));
    FP4_TRY(describe(device, error));
    FP4_HIP_TRY(hipStreamCreateWithFlags(&device->stream, FP4_HIP_NON_BLOCKING), doing);
    FP4_HIP_TRY(hipEventCreate(&hip->start), doing);
    FP4_HIP_TRY(hipEventCreate(&hip->stop), doing);
    FP4_HIP_TRY(hipHostMalloc(&hip->flag, sizeof(uint32_t), FP4_HIP_HOST_MAPPED_COHERENT), doing);
    return FP4_OK;
}

static void drop(int (*destroy)(void *), void *handle) {
    if (handle)
        (void)destroy(handle);
}

static void close_card(fp4_device *device) {
    fp4_hip *hip = device->context;
    if (!hip)
        return;
    drop(hip->hipStreamSynchronize, device->stream);
    drop(hip->hipFree, hip->flush);
    drop(hip->hipHostFree, hip->flag);
    drop(hip->hipEventDestroy, hip->start);
    drop(hip->hipEventDestroy, hip->stop);
    drop(hip->hipStreamDestroy, device->stream);
    for (int i = 0; i < hip->module_count; i++)
        drop(hip->hipModuleUnload, hip->modules[i].module);
    (void)pthread_mutex_destroy(&hip->lock);
    free(hip);
    device->context = device->stream = NULL;
}

static fp4_status open_card(fp4_device *device, fp4_error *error) {
    fp4_hip *hip = calloc(1, sizeof *hip);
    *device = (fp4_device){.runtime = &fp4_cdna4_card_runtime, .context = hip};
    if (!hip)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the device's context");
    (void)pthread_mutex_init(&hip->lock, NULL);
    fp4_status status = create_context(device, error);
    if (status != FP4_OK)
        close_card(device);
    return status;
}

static fp4_status allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error) {
    const fp4_hip *hip = device->context;
    return fp4_hip_status(hip, hip->hipMalloc(memory, (size_t)bytes), "allocating memory", error);
}

static void release(fp4_device *device, void *memory) {
    const fp4_hip *hip = device->context;
    drop(hip->hipFree, memory);
}

static fp4_status fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                       fp4_error *error) {
    const fp4_hip *hip = device->context;
    if (bytes > 0)
        FP4_HIP_TRY(hipMemsetAsync(to, byte, (size_t)bytes, device->stream), "filling memory");
    return FP4_OK;
}

static fp4_status copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                       fp4_error *error) {
    const fp4_hip *hip = device->context;
    if (bytes > 0)
        FP4_HIP_TRY(
            hipMemcpyAsync(to, from, (size_t)bytes, FP4_HIP_COPY_BY_ADDRESS, device->stream),
            "copying memory");
    return FP4_OK;
}

static fp4_status copy_and_wait(fp4_device *device, void *to, const void *from, int64_t bytes,
                                fp4_error *error) {
    const fp4_hip *hip = device->context;
    FP4_TRY(copy(device, to, from, bytes, error));
    return fp4_hip_status(hip, hip->hipStreamSynchronize(device->stream), "copying memory", error);
}

static fp4_status finish(fp4_device *device, fp4_error *error) {
    const fp4_hip *hip = device->context;
    return fp4_hip_status(hip, hip->hipDeviceSynchronize(), "running a kernel", error);
}

const fp4_runtime fp4_cdna4_card_runtime = {
    .target = "cdna4",
    .open = open_card,
    .close = close_card,
    .launch = launch_kernel,
    .allocate = allocate,
    .release = release,
    .fill = fill,
    .copy = copy,
    .upload = copy_and_wait,
    .download = copy_and_wait,
    .finish = finish,
    .record = fp4_hip_record,
    .time_graph = fp4_hip_time_graph,
    .discard = fp4_hip_discard,
    .time_cold = fp4_hip_time_cold,
    .read = fp4_hip_read,
    .measure_rate = fp4_hip_measure_rate,
};

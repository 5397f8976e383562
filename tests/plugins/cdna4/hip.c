/* A stand-in for ROCm's runtime. It runs no kernel: it refuses what HIP would refuse, counts the
 * handles that are open, and keeps a trace of what was queued. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, NO_BINARY = 209, NOT_FOUND = 500 };

char stand_in_trace[4096];
int stand_in_handles;
static int is_capturing;

static int is_set(const char *state) {
    const char *value = getenv("STAND_IN");
    return value && strcmp(value, state) == 0;
}

static int note(const char *word) {
    size_t used = strlen(stand_in_trace);
    (void)snprintf(stand_in_trace + used, sizeof stand_in_trace - used, "%s ", word);
    return 0;
}

static int create(void **handle, size_t bytes) {
    *handle = bytes < (size_t)1 << 40 ? malloc(bytes) : NULL;
    stand_in_handles += *handle != NULL;
    return *handle ? 0 : OUT_OF_MEMORY;
}

static int destroy(void *handle) {
    free(handle);
    stand_in_handles--;
    return handle ? 0 : INVALID;
}

static int wait_for(void *handle) {
    return handle && !is_capturing ? 0 : INVALID;
}

#define LIKE(name, function) int name(void *handle) __attribute__((alias(#function)))
LIKE(hipFree, destroy);
LIKE(hipHostFree, destroy);
LIKE(hipStreamDestroy, destroy);
LIKE(hipEventDestroy, destroy);
LIKE(hipModuleUnload, destroy);
LIKE(hipGraphDestroy, destroy);
LIKE(hipGraphExecDestroy, destroy);
LIKE(hipStreamSynchronize, wait_for);
LIKE(hipEventSynchronize, wait_for);

int hipGetLastError(void) {
    return 0;
}

int hipDeviceSynchronize(void) {
    return is_capturing;
}

const char *hipGetErrorString(int result) {
    return result == OUT_OF_MEMORY ? "out of memory" : "refused";
}

int hipGetDeviceCount(int *count) {
    *count = !is_set("absent");
    return *count ? 0 : NO_DEVICE;
}

int hipGetDevice(int *device) {
    return *device = 0;
}

int hipRuntimeGetVersion(int *version) {
    *version = 70125424;
    return 0;
}

int hipDeviceGetName(char *name, int size, int device) {
    (void)snprintf(name, (size_t)size, "Stand-in");
    return device;
}

int hipDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 5 ? 2400000 : attribute == 63 ? 256 : attribute == 74 ? 160 << 10 : 0;
    return device || !*value;
}

int hipStreamCreateWithFlags(void **stream, unsigned flags) {
    return flags > 1 ? INVALID : create(stream, 1);
}

int hipEventCreate(void **event) {
    return create(event, 1);
}

int hipMalloc(void **memory, size_t bytes) {
    return is_capturing ? INVALID : create(memory, bytes);
}

int hipHostMalloc(void **memory, size_t bytes, unsigned flags) {
    return flags & 2 ? create(memory, bytes) : INVALID;
}

int hipMemsetAsync(void *to, int byte, size_t bytes, void *stream) {
    (void)byte;
    return to && bytes && stream ? note("fill") : INVALID;
}

int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream) {
    memcpy(to, from, bytes);
    return kind == 4 && stream ? 0 : INVALID;
}

int hipModuleLoadData(void **module, const Elf64_Ehdr *image) {
    enum { GFX950 = 0x4F };
    if (image->e_machine != EM_AMDGPU || (image->e_flags & 255) != GFX950 || is_set("other"))
        return NO_BINARY;
    int result = create(module, sizeof(void *));
    if (result == 0)
        *(const void **)*module = image;
    return result;
}

/* A function's handle is its descriptor's name in the code object. */
int hipModuleGetFunction(const void **function, const Elf64_Ehdr *const *module, const char *name) {
    char symbol[96];
    int length = snprintf(symbol, sizeof symbol, "%s.kd", name);
    *function = memmem(*module, (*module)->e_shoff, symbol, (size_t)length);
    return *function ? 0 : NOT_FOUND;
}

int hipModuleLaunchKernel(const char *function, unsigned x, unsigned y, unsigned z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                          void *stream, void **arguments, void **extra) {
    unsigned threads = block_x * block_y * block_z;
    if (!x || !y || !z || !threads || threads > 256 || lds_bytes > 64 << 10 || !stream ||
        !arguments[0] || extra)
        return INVALID;
    char name[96];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(function, "."), function);
    return note(name);
}

int hipEventRecord(void *event, void *stream) {
    return event && stream ? note("event") : INVALID;
}

int hipEventElapsedTime(float *milliseconds, void *start, void *stop) {
    *milliseconds = 0.5F;
    return start == stop;
}

int hipStreamBeginCapture(void *stream, int mode) {
    return stream && mode == 1 && !is_capturing++ ? note("{") : INVALID;
}

int hipStreamEndCapture(void *stream, void **graph) {
    return stream && is_capturing-- == 1 ? note("}") + create(graph, 1) : INVALID;
}

int hipGraphInstantiate(void **runnable, void *graph, void **node, const char *log, size_t size) {
    return graph && !node && !log && !size ? create(runnable, 1) : INVALID;
}

int hipGraphLaunch(void *runnable, void *stream) {
    return runnable && stream ? note("graph") : INVALID;
}

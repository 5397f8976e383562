/* HIP's calls, for one stream. They refuse what HIP would refuse, run nothing until the host waits,
 * count the handles that are open, and keep a trace of what was queued. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/grow.h"
#include "tests/plugins/cdna4/stand_in.h"

typedef struct sequence {
    command *items;
    int64_t count, capacity;
} sequence;

char stand_in_trace[4096];
int stand_in_handles;
static sequence queued, captured;
static enum { DIRECT, CAPTURING, INVALIDATED } mode;

static int is_set(const char *state) {
    const char *value = getenv("STAND_IN");
    return value && strcmp(value, state) == 0;
}

static int note(const char *word) {
    size_t used = strlen(stand_in_trace);
    (void)snprintf(stand_in_trace + used, sizeof stand_in_trace - used, "%s ", word);
    return 0;
}

static int append(sequence *to, const command *items, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        command *room = fp4_grow(to->items, to->count, &to->capacity, sizeof *room);
        if (!room)
            return OUT_OF_MEMORY;
        to->items = room;
        room[to->count++] = items[i];
    }
    return 0;
}

static int queue(const void *stream, const command *items, int64_t count) {
    if (mode == INVALIDATED)
        return CAPTURE_INVALIDATED;
    return stream ? append(mode == CAPTURING ? &captured : &queued, items, count) : INVALID;
}

/* A call that a capture forbids spoils the stream for good, as it does before ROCm 7.14. */
static int forbid_capture(void) {
    if (mode == DIRECT)
        return 0;
    mode = INVALIDATED;
    return CAPTURE_UNSUPPORTED;
}

int hipDeviceSynchronize(void) {
    int result = forbid_capture();
    for (int64_t i = 0; i < queued.count && result == 0; i++)
        result = card_execute(&queued.items[i]);
    queued.count = 0;
    return result;
}

static int wait_for(void *handle) {
    return handle ? hipDeviceSynchronize() : INVALID;
}

static int hand_out(void **handle, void *object) {
    *handle = object;
    stand_in_handles += object != NULL;
    return object ? 0 : OUT_OF_MEMORY;
}

static int destroy(void *handle) {
    free(handle);
    stand_in_handles--;
    return handle ? 0 : INVALID;
}

static int destroy_graph(void *handle) {
    free(((sequence *)handle)->items);
    return destroy(handle);
}

static int release(void *handle) {
    int result = hipDeviceSynchronize();
    card_release(handle);
    stand_in_handles--;
    return result;
}

#define LIKE(name, function) int name(void *handle) __attribute__((alias(#function)))
LIKE(hipFree, release);
LIKE(hipHostFree, release);
LIKE(hipStreamDestroy, destroy);
LIKE(hipEventDestroy, destroy);
LIKE(hipModuleUnload, destroy);
LIKE(hipGraphDestroy, destroy_graph);
LIKE(hipGraphExecDestroy, destroy_graph);
LIKE(hipStreamSynchronize, wait_for);
LIKE(hipEventSynchronize, wait_for);

int hipGetLastError(void) {
    return 0;
}

const char *hipGetErrorString(int result) {
    return result == OUT_OF_MEMORY     ? "out of memory"
           : result == ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                       : "refused";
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
    return flags > 1 ? INVALID : hand_out(stream, calloc(1, 64));
}

int hipEventCreate(void **event) {
    return hand_out(event, calloc(1, sizeof(double)));
}

int hipMalloc(void **memory, size_t bytes) {
    return forbid_capture() ? CAPTURE_UNSUPPORTED : hand_out(memory, card_allocate(bytes));
}

int hipHostMalloc(void **memory, size_t bytes, unsigned flags) {
    enum { MAPPED = 2, COHERENT = 1 << 30 };
    return flags == (MAPPED | COHERENT) ? hipMalloc(memory, bytes) : INVALID;
}

int hipMemsetAsync(void *to, int byte, size_t bytes, void *stream) {
    command fill = {.kind = FILL, .to = to, .byte = byte, .bytes = bytes};
    return to ? note("fill") + queue(stream, &fill, 1) : INVALID;
}

int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream) {
    command copy = {.kind = COPY, .to = to, .from = from, .bytes = bytes};
    return kind == 4 ? queue(stream, &copy, 1) : INVALID;
}

int hipModuleLoadData(void **module, const Elf64_Ehdr *image) {
    enum { GFX950 = 0x4F };
    if (image->e_machine != EM_AMDGPU || (image->e_flags & 255) != GFX950 || is_set("other"))
        return NO_BINARY;
    int result = hand_out(module, malloc(sizeof(void *)));
    if (result == 0)
        *(const void **)*module = image;
    return result;
}

int hipModuleGetFunction(const void **function, const Elf64_Ehdr *const *module, const char *name) {
    *function = card_find_kernel(*module, name);
    return *function ? 0 : NOT_FOUND;
}

/* The kernels are compiled for blocks of 64 to 256 threads. */
int hipModuleLaunchKernel(const fp4_cdna4_kernel *kernel, unsigned x, unsigned y, unsigned z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                          void *stream, void **arguments, void **extra) {
    command run = {
        .kind = KERNEL,
        .launch = {kernel, .grid = {x, y, z}, .threads = (int)block_x, .shared_bytes = lds_bytes}};
    if (!x || !y || !z || block_x < 64 || block_x > 256 || block_y * block_z != 1 || extra ||
        (size_t)kernel->parameter_bytes > sizeof run.parameters)
        return INVALID;
    memcpy(run.parameters, arguments[0], (size_t)kernel->parameter_bytes);
    int is_idle_hold = strcmp(kernel->name, "hold") == 0 && !card_would_hold(&run);
    return note(is_idle_hold ? "nothing" : kernel->name) + queue(stream, &run, 1);
}

int hipEventRecord(double *event, void *stream) {
    *event = NAN;
    return note("event") + queue(stream, &(command){.kind = EVENT, .to = event}, 1);
}

int hipEventElapsedTime(float *milliseconds, const double *start, const double *stop) {
    *milliseconds = (float)((*stop - *start) / 1e3);
    return isnan(*milliseconds) ? NOT_READY : 0;
}

int hipStreamBeginCapture(void *stream, int kind) {
    if (!stream || kind != 1 || mode != DIRECT)
        return INVALID;
    mode = CAPTURING;
    captured.count = 0;
    return note("{");
}

static int copy_graph(void **graph, const sequence *from) {
    int result = hand_out(graph, calloc(1, sizeof *from));
    return result ? result : append(*graph, from->items, from->count);
}

int hipStreamEndCapture(void *stream, void **graph) {
    *graph = NULL;
    if (!stream || mode != CAPTURING)
        return mode == INVALIDATED ? CAPTURE_INVALIDATED : INVALID;
    mode = DIRECT;
    return note("}") + copy_graph(graph, &captured);
}

int hipGraphInstantiate(void **runnable, void *graph, void **node, const char *log, size_t size) {
    return graph && !node && !log && !size ? copy_graph(runnable, graph) : INVALID;
}

int hipGraphLaunch(const sequence *runnable, void *stream) {
    return note("graph") + queue(stream, runnable->items, runnable->count);
}

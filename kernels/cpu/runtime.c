#include "kernels/cpu/cpu.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels/cpu/host.h"
#include "kernels/cpu/quantizer.h"
#include "reference/simd.h"
#include "support/parallel.h"
#include "support/sizes.h"

static fp4_status open_cpu(fp4_device *device, fp4_error *error) {
    fp4_cpu_context *context = calloc(1, sizeof *context);
    if (context)
        context->team = fp4_team_create(fp4_thread_count(0));
    if (!context || !context->team) {
        free(context);
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the CPU's threads");
    }
    *device = (fp4_device){
        .runtime = &fp4_cpu_runtime, .context = context, .units = fp4_team_size(context->team)};
    fp4_cpu_describe(device);
    return FP4_OK;
}

static void close_cpu(fp4_device *device) {
    fp4_cpu_context *context = device->context;
    if (!context)
        return;
    fp4_team_destroy(context->team);
    free(context->flush);
    free(context);
    device->context = NULL;
}

static fp4_status launch(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    if (!launch->kernel || launch->grid[0] < 0 || launch->grid[1] > 1 || launch->grid[2] > 1)
        return fp4_fail(error, FP4_INVALID, "a CPU launch needs a kernel and a grid of one row");
    const fp4_cpu_context *context = device->context;
    fp4_team_run(context->team, (fp4_cpu_kernel)launch->kernel, launch->parameters,
                 fp4_max(launch->grid[0], 1));
    return FP4_OK;
}

fp4_status fp4_cpu_launch(fp4_device *device, fp4_cpu_kernel kernel, void *parameters,
                          int64_t blocks, fp4_error *error) {
    fp4_launch one = {.kernel = (const void *)kernel, .parameters = parameters, .grid = {blocks}};
    return device->runtime->launch(device, &one, error);
}

static fp4_status allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error) {
    (void)device;
    *memory = NULL;
    if (bytes < 0 || posix_memalign(memory, FP4_ALIGNMENT, (size_t)fp4_max(bytes, 1)) != 0)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for %" PRId64 " bytes", bytes);
    return FP4_OK;
}

static void release(fp4_device *device, void *memory) {
    (void)device;
    free(memory);
}

static fp4_status fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                       fp4_error *error) {
    (void)device, (void)error;
    if (bytes > 0)
        memset(to, byte, (size_t)bytes);
    return FP4_OK;
}

static fp4_status copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                       fp4_error *error) {
    (void)device, (void)error;
    if (bytes > 0)
        memcpy(to, from, (size_t)bytes);
    return FP4_OK;
}

static fp4_status finish(fp4_device *device, fp4_error *error) {
    (void)device, (void)error;
    return FP4_OK;
}

typedef struct recording {
    fp4_work work;
    void *context;
} recording;

static fp4_status record(fp4_device *device, fp4_work work, void *context, void **graph,
                         fp4_error *error) {
    FP4_TRY(allocate(device, sizeof(recording), graph, error));
    *(recording *)*graph = (recording){work, context};
    return FP4_OK;
}

static double microseconds_since(struct timespec start) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - start.tv_sec) * 1e6 + (double)(now.tv_nsec - start.tv_nsec) / 1e3;
}

static fp4_status time_graph(fp4_device *device, void *graph, int repeats, double *microseconds,
                             fp4_error *error) {
    (void)device;
    const recording *recorded = graph;
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < repeats; i++)
        FP4_TRY(recorded->work(recorded->context, error));
    *microseconds = microseconds_since(start);
    return FP4_OK;
}

enum { READ_CHUNK = 128 << 10 };

typedef struct reading {
    const fp4_span *spans;
    int count;
} reading;

static void read_chunk(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const reading *job = parameters;
    for (const fp4_span *span = job->spans; span < job->spans + job->count; span++) {
        int64_t at = block * READ_CHUNK;
        if (at < span->bytes) {
            fp4_simd_best()->read_only((const char *)span->start + at,
                                       fp4_min(READ_CHUNK, span->bytes - at));
            return;
        }
        block -= fp4_divide_up(span->bytes, READ_CHUNK);
    }
}

static fp4_status read_spans(fp4_device *device, const fp4_span *spans, int count,
                             fp4_error *error) {
    int64_t chunks = 0;
    for (int i = 0; i < count; i++)
        chunks += fp4_divide_up(spans[i].bytes, READ_CHUNK);
    return fp4_cpu_launch(device, read_chunk, &(reading){spans, count}, chunks, error);
}

static fp4_status time_cold(fp4_device *device, fp4_work work, void *context, double *microseconds,
                            fp4_error *error) {
    fp4_cpu_context *own = device->context;
    int64_t bytes = 2 * device->cache_bytes;
    if (!own->flush) {
        void *memory = NULL;
        FP4_TRY(allocate(device, bytes, &memory, error));
        own->flush = memset(memory, 1, (size_t)bytes); /* untouched pages would all be one page */
    }
    FP4_TRY(read_spans(device, &(fp4_span){own->flush, bytes}, 1, error));
    return time_graph(device, &(recording){work, context}, 1, microseconds, error);
}

/* Other work on the machine can only slow a core, so the rate is the best of many short trials on
 * one, times the number of threads. Both formats multiply as bytes. */
static fp4_status measure_rate(fp4_device *device, fp4_format format, double *ops_per_s,
                               fp4_error *error) {
    (void)format, (void)error;
    enum { TRIALS = 64, ROUNDS = 100000 };
    *ops_per_s = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct timespec start;
        clock_gettime(CLOCK_MONOTONIC, &start);
        double operations = 2 * (double)fp4_simd_best()->multiply_only(ROUNDS);
        *ops_per_s = fmax(*ops_per_s, device->units * operations * 1e6 / microseconds_since(start));
    }
    return FP4_OK;
}

const fp4_runtime fp4_cpu_runtime = {
    .target = "cpu",
    .open = open_cpu,
    .close = close_cpu,
    .launch = launch,
    .allocate = allocate,
    .release = release,
    .fill = fill,
    .copy = copy,
    .upload = copy,
    .download = copy,
    .finish = finish,
    .record = record,
    .time_graph = time_graph,
    .discard = release,
    .time_cold = time_cold,
    .read = read_spans,
    .measure_rate = measure_rate,
    .quantize = fp4_cpu_quantize,
    .block_scales = fp4_cpu_block_scales,
};

/* The wavefront model as a device. It has no clock, so its table has no timing. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cdna4/cdna4.h"
#include "kernels/cdna4/model/block.h"
#include "kernels/cpu/cpu.h"
#include "reference/grow.h"
#include "reference/parallel.h"
#include "reference/sizes.h"

/* A fibre takes two mappings, and a process may have some 65,000. */
enum { MAX_WORKERS = 16 };

typedef struct model {
    fp4_wave_stream stream; /* first, so that the stream leads to its model */
    fp4_span *allocations;
    int64_t count, capacity;
    uint64_t round; /* counts `finish`, so that a call which is repeated meets another order */
    fp4_wave_fault fault;
    int workers;
    fp4_wave_block *blocks[MAX_WORKERS];
} model;

typedef struct grid_run {
    model *model;
    int64_t blocks;
    _Atomic int64_t first_fault; /* the earliest turn, so that the report is always the same */
    int64_t last_turns[MAX_WORKERS];
} grid_run;

static void run_turns(void *context, int64_t first, int64_t end, int worker) {
    grid_run *run = context;
    fp4_wave_block *block = run->model->blocks[worker];
    uint64_t round = run->model->round;
    for (int64_t turn = first; turn < end && turn < run->first_fault; turn++) {
        int64_t index = round % 2 ? run->blocks - 1 - turn : turn;
        run->last_turns[worker] = turn;
        fp4_wave_run_block(block, index, round + (uint64_t)index);
        int64_t known = run->first_fault;
        while (block->fault.status != FP4_OK && turn < known)
            (void)atomic_compare_exchange_weak(&run->first_fault, &known, turn);
    }
}

static fp4_status validate(const fp4_wave_launch *launch, fp4_error *error) {
    const unsigned *size = launch->block_size, *grid = launch->grid;
    double threads = (double)size[0] * size[1] * size[2];
    double blocks = (double)grid[0] * grid[1] * grid[2];
    if (threads < 1 || threads > FP4_MAX_BLOCK_THREADS || blocks < 1 || blocks > UINT32_MAX)
        return fp4_fail(error, FP4_INVALID, "a launch cannot have %.0f blocks of %.0f threads",
                        blocks, threads);
    if (launch->dynamic_lds_bytes < 0 || launch->dynamic_lds_bytes > FP4_WAVE_LDS_BYTES)
        return fp4_fail(error, FP4_INVALID, "a launch asks for more than 160 KiB of LDS");
    return FP4_OK;
}

static fp4_status ready_workers(model *self, const fp4_wave_launch *launch, fp4_error *error) {
    for (int i = 0; i < self->workers; i++) {
        if (!self->blocks[i])
            self->blocks[i] = calloc(1, sizeof *self->blocks[i]);
        fp4_wave_block *block = self->blocks[i];
        if (block && !block->scheduler)
            block->scheduler = fp4_scheduler_create();
        if (!block || !block->scheduler)
            return fp4_fail(error, FP4_NO_MEMORY, "no memory for the wavefront model");
        block->launch = launch;
        block->allocations = self->allocations;
        block->allocation_count = self->count;
        block->fault = (fp4_wave_fault){0};
    }
    return FP4_OK;
}

static void run_grid(fp4_wave_stream *stream, const fp4_wave_launch *launch) {
    model *self = (model *)stream;
    fp4_wave_fault *fault = &self->fault;
    if (fault->status == FP4_OK)
        fault->status = validate(launch, &fault->what);
    if (fault->status == FP4_OK)
        fault->status = ready_workers(self, launch, &fault->what);
    if (fault->status != FP4_OK)
        return;
    int64_t blocks = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    grid_run run = {.model = self, .blocks = blocks, .first_fault = blocks};
    fp4_parallel_for(blocks, 1, self->workers, run_turns, &run);
    for (int i = 0; i < self->workers; i++)
        if (self->blocks[i]->fault.status != FP4_OK && run.last_turns[i] == run.first_fault)
            *fault = self->blocks[i]->fault;
}

static fp4_status launch_kernel(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    (void)error;
    const fp4_cdna4_kernel *kernel = launch->kernel;
    fp4_wave_launch one = {.entry = kernel->on_model,
                           .parameters = {launch->parameters, kernel->parameter_bytes},
                           .block_size = {(unsigned)fp4_max(launch->threads, 1), 1, 1},
                           .dynamic_lds_bytes = launch->shared_bytes};
    for (int i = 0; i < 3; i++)
        one.grid[i] = (unsigned)fp4_max(launch->grid[i], 1);
    run_grid(device->context, &one);
    return FP4_OK;
}

static fp4_status finish(fp4_device *device, fp4_error *error) {
    model *self = device->context;
    fp4_wave_fault fault = self->fault;
    self->fault = (fp4_wave_fault){0};
    self->round++;
    if (fault.status == FP4_OK)
        return FP4_OK;
    fp4_error lines = {""};
    if (fault.code)
        fp4_source_lines(fault.code, &lines);
    return fp4_fail(error, fault.status, "%s%s%s", fault.what.text, fault.code ? ", at " : "",
                    lines.text);
}

static fp4_status allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error) {
    model *self = device->context;
    fp4_span *list = fp4_grow(self->allocations, self->count, &self->capacity, sizeof *list);
    if (!list)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the wavefront model");
    self->allocations = list;
    /* The gap keeps a stray access from landing in the next allocation. */
    enum { GAP = 1 << 16 };
    FP4_TRY(fp4_cpu_runtime.allocate(device, bytes < 0 ? bytes : bytes + GAP, memory, error));
    list[self->count++] = (fp4_span){*memory, bytes};
    return FP4_OK;
}

static void release(fp4_device *device, void *memory) {
    model *self = device->context;
    for (int64_t i = 0; i < self->count; i++)
        if (self->allocations[i].start == memory)
            self->allocations[i] = self->allocations[--self->count];
    fp4_cpu_runtime.release(device, memory);
}

static void release_fenced(fp4_device *device, void *memory, int64_t bytes) {
    (void)bytes;
    release(device, memory);
}

static fp4_status fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                       fp4_error *error) {
    return fp4_cpu_runtime.fill(device, to, byte, bytes, error);
}

static fp4_status copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                       fp4_error *error) {
    return fp4_cpu_runtime.copy(device, to, from, bytes, error);
}

static void close_model(fp4_device *device) {
    model *self = device->context;
    if (!self)
        return;
    for (int i = 0; i < self->workers && self->blocks[i]; i++) {
        fp4_scheduler_destroy(self->blocks[i]->scheduler);
        free(self->blocks[i]);
    }
    free(self->allocations);
    free(self);
    device->context = device->stream = NULL;
}

static fp4_status open_model(fp4_device *device, fp4_error *error) {
    model *self = calloc(1, sizeof *self);
    if (!self)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the wavefront model");
    self->stream = (fp4_wave_stream){FP4_WAVE_STREAM_MARK, run_grid};
    self->workers = (int)fp4_min(fp4_thread_count(0), MAX_WORKERS);
    *device = (fp4_device){.runtime = &fp4_cdna4_model_runtime,
                           .context = self,
                           .stream = &self->stream,
                           .name = "cdna4-model",
                           .architecture = 950,
                           .units = 256,
                           .is_model = 1,
                           .shared_bytes = FP4_WAVE_LDS_BYTES};
    (void)snprintf(device->compiler, sizeof device->compiler, "%s", fp4_cdna4_model_compiler);
    return FP4_OK;
}

/* Every access is checked, so every allocation is as good as fenced. */
const fp4_runtime fp4_cdna4_model_runtime = {
    .target = "cdna4",
    .open = open_model,
    .close = close_model,
    .launch = launch_kernel,
    .allocate = allocate,
    .release = release,
    .allocate_fenced = allocate,
    .release_fenced = release_fenced,
    .fill = fill,
    .copy = copy,
    .upload = copy,
    .download = copy,
    .finish = finish,
};

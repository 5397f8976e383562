#include "kernels/model/device.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/model/module.h"
#include "support/grow.h"
#include "support/parallel.h"
#include "support/sizes.h"

/* A fibre takes two mappings, and a process may have some 65,000. */
enum { MAX_WORKERS = 16 };

typedef struct model {
    fp4_model_stream stream; /* first, so that the stream leads to its model */
    const fp4_instruction_set *set;
    int64_t shared_bytes;
    fp4_span *allocations;
    int64_t count, capacity;
    uint64_t round; /* counts `finish`, so that a call which is repeated meets another order */
    fp4_model_fault fault;
    int workers;
    fp4_model_block *blocks[MAX_WORKERS];
} model;

typedef struct grid_run {
    model *model;
    int64_t blocks;
    _Atomic int64_t first_fault; /* the earliest turn, so that the report is always the same */
    int64_t last_turns[MAX_WORKERS];
} grid_run;

static void run_turns(void *context, int64_t first, int64_t end, int worker) {
    grid_run *run = context;
    fp4_model_block *block = run->model->blocks[worker];
    uint64_t round = run->model->round;
    for (int64_t turn = first; turn < end && turn < run->first_fault; turn++) {
        int64_t index = round % 2 ? run->blocks - 1 - turn : turn;
        run->last_turns[worker] = turn;
        run->model->set->run_block(block, index, round + (uint64_t)index);
        int64_t known = run->first_fault;
        while (block->fault.status != FP4_OK && turn < known)
            (void)atomic_compare_exchange_weak(&run->first_fault, &known, turn);
    }
}

static fp4_status validate(const model *self, const fp4_model_launch *launch, fp4_error *error) {
    const unsigned *size = launch->block_size, *grid = launch->grid;
    double threads = (double)size[0] * size[1] * size[2];
    double blocks = (double)grid[0] * grid[1] * grid[2];
    if (threads < 1 || threads > FP4_MAX_BLOCK_THREADS || blocks < 1 || blocks > UINT32_MAX)
        return fp4_fail(error, FP4_INVALID, "a launch cannot have %.0f blocks of %.0f threads",
                        blocks, threads);
    if (launch->shared_bytes < 0 || launch->shared_bytes > self->shared_bytes)
        return fp4_fail(error, FP4_INVALID, "a launch asks for more than %d KiB of shared memory",
                        (int)(self->shared_bytes >> 10));
    return FP4_OK;
}

static fp4_status ready_workers(model *self, const fp4_model_launch *launch, fp4_error *error) {
    for (int i = 0; i < self->workers; i++) {
        if (!self->blocks[i])
            self->blocks[i] = calloc(1, self->set->block_bytes);
        fp4_model_block *block = self->blocks[i];
        if (block && !block->scheduler)
            block->scheduler = fp4_scheduler_create();
        if (!block || !block->scheduler)
            return fp4_fail(error, FP4_NO_MEMORY, "no memory for the model");
        block->launch = launch;
        block->thread_count =
            (int)(launch->block_size[0] * launch->block_size[1] * launch->block_size[2]);
        block->allocations = self->allocations;
        block->allocation_count = self->count;
        block->fault = (fp4_model_fault){0};
    }
    return FP4_OK;
}

static void run_grid(fp4_model_stream *stream, const fp4_model_launch *launch) {
    model *self = (model *)stream;
    fp4_model_fault *fault = &self->fault;
    if (fault->status == FP4_OK)
        fault->status = validate(self, launch, &fault->what);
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

void fp4_model_run(fp4_device *device, const fp4_launch *launch, fp4_model_entry entry,
                   int64_t parameter_bytes) {
    fp4_model_launch one = {.entry = entry,
                            .parameters = {launch->parameters, parameter_bytes},
                            .block_size = {(unsigned)fp4_max(launch->threads, 1), 1, 1},
                            .shared_bytes = launch->shared_bytes};
    for (int i = 0; i < 3; i++)
        one.grid[i] = (unsigned)fp4_max(launch->grid[i], 1);
    run_grid(device->context, &one);
}

fp4_status fp4_model_finish(fp4_device *device, fp4_error *error) {
    model *self = device->context;
    fp4_model_fault fault = self->fault;
    self->fault = (fp4_model_fault){0};
    self->round++;
    if (fault.status == FP4_OK)
        return FP4_OK;
    fp4_error lines = {""};
    if (fault.code)
        fp4_source_lines(fault.code, &lines);
    return fp4_fail(error, fault.status, "%s%s%s", fault.what.text, fault.code ? ", at " : "",
                    lines.text);
}

fp4_status fp4_model_allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error) {
    model *self = device->context;
    fp4_span *list = fp4_grow(self->allocations, self->count, &self->capacity, sizeof *list);
    if (!list)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the model");
    self->allocations = list;
    /* The gap keeps a stray access from landing in the next allocation. */
    enum { GAP = 1 << 16 };
    FP4_TRY(fp4_cpu_runtime.allocate(device, bytes < 0 ? bytes : bytes + GAP, memory, error));
    list[self->count++] = (fp4_span){*memory, bytes};
    return FP4_OK;
}

void fp4_model_release(fp4_device *device, void *memory) {
    model *self = device->context;
    for (int64_t i = 0; i < self->count; i++)
        if (self->allocations[i].start == memory)
            self->allocations[i] = self->allocations[--self->count];
    fp4_cpu_runtime.release(device, memory);
}

void fp4_model_release_fenced(fp4_device *device, void *memory, int64_t bytes) {
    (void)bytes;
    fp4_model_release(device, memory);
}

fp4_status fp4_model_fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                          fp4_error *error) {
    return fp4_cpu_runtime.fill(device, to, byte, bytes, error);
}

fp4_status fp4_model_copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                          fp4_error *error) {
    return fp4_cpu_runtime.copy(device, to, from, bytes, error);
}

void fp4_model_close(fp4_device *device) {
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

fp4_status fp4_model_open(fp4_device *device, const fp4_instruction_set *set, fp4_error *error) {
    model *self = calloc(1, sizeof *self);
    if (!self)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the model");
    self->stream = (fp4_model_stream){set->stream_mark, run_grid};
    self->set = set;
    self->shared_bytes = device->shared_bytes;
    self->workers = (int)fp4_min(fp4_thread_count(0), MAX_WORKERS);
    device->context = self;
    device->stream = &self->stream;
    return FP4_OK;
}

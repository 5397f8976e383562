/* A model as a device: its memory, and its launches, whose blocks run on the host's threads. It has
 * no clock, so its table has no timing. */
#ifndef FP4_KERNELS_MODEL_DEVICE_H
#define FP4_KERNELS_MODEL_DEVICE_H

#include <stddef.h>

#include "kernels/model/block.h"

typedef struct fp4_instruction_set {
    uint64_t stream_mark;
    size_t block_bytes; /* of its own block, which is ready when zeroed and serves many */
    /* Runs block `index` of block->launch, and sets block->fault if it goes wrong. */
    void (*run_block)(fp4_model_block *block, int64_t index, uint64_t order);
} fp4_instruction_set;

/* Gives a described device its context and its stream. */
fp4_status fp4_model_open(fp4_device *device, const fp4_instruction_set *set, fp4_error *error);
void fp4_model_run(fp4_device *device, const fp4_launch *launch, fp4_model_entry entry,
                   int64_t parameter_bytes);

void fp4_model_close(fp4_device *device);
fp4_status fp4_model_allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error);
void fp4_model_release(fp4_device *device, void *memory);
void fp4_model_release_fenced(fp4_device *device, void *memory, int64_t bytes);
fp4_status fp4_model_fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                          fp4_error *error);
fp4_status fp4_model_copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                          fp4_error *error);
fp4_status fp4_model_finish(fp4_device *device, fp4_error *error);

/* For a runtime's table. Every access is checked, so every allocation is as good as fenced. */
#define FP4_MODEL_ENTRIES                                                                          \
    .close = fp4_model_close, .allocate = fp4_model_allocate, .release = fp4_model_release,        \
    .allocate_fenced = fp4_model_allocate, .release_fenced = fp4_model_release_fenced,             \
    .fill = fp4_model_fill, .copy = fp4_model_copy, .upload = fp4_model_copy,                      \
    .download = fp4_model_copy, .finish = fp4_model_finish

#endif

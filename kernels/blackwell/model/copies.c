/* TMA: bytes and boxes from global to shared memory. The destination is spoilt
 * from the moment of issue, and filled at completion. */
#include <string.h>

#include "kernels/blackwell/model/block.h"
#include "kernels/blackwell/model/decode.h"
#include "kernels/blackwell/model/map.h"

static void check_source(const fp4_sm_thread *thread, const void *start, int64_t bytes) {
    if (bytes == 0 || ((uintptr_t)start | (uintptr_t)bytes) % 16)
        fp4_sm_stop(thread, "gives a source or a size that is not a multiple of 16 bytes");
    if (!fp4_is_allocated(&thread->block->core, (uintptr_t)start, (uintptr_t)bytes))
        fp4_sm_stop(thread, "reads global memory out of bounds");
}

void fp4_sm_prefetch(fp4_sm_thread *thread) {
    check_source(thread, thread->op->global, thread->op->count);
}

/* Returns the bytes of a box. */
static uint32_t check_box(const fp4_sm_thread *thread) {
    const fp4_sm_op *op = thread->op;
    const fp4_model_block *core = &thread->block->core;
    const fp4_sm_map *map = op->global;
    if (!fp4_span_holds(core->launch->parameters, (uintptr_t)map, sizeof *map) ||
        (uintptr_t)map % 64 || map->mark != FP4_SM_MAP_MARK)
        fp4_sm_stop(thread, "names no tensor map among the kernel's parameters");
    const fp4_boxed_array *array = &map->array;
    check_source(thread, array->start, 4 * array->sizes[0] * array->sizes[1] * array->sizes[2]);
    if (op->place[0] % 4)
        fp4_sm_stop(thread, "starts a box at a byte that is not a multiple of 16");
    return (uint32_t)(4 * array->box[0] * array->box[1] * array->box[2]);
}

static int agent_of(const fp4_sm_block *block, const fp4_sm_barrier *barrier) {
    return FP4_AGENT_BARRIER + (int)(barrier - block->barriers);
}

void fp4_sm_copy(fp4_sm_thread *thread) {
    fp4_sm_op *op = thread->op;
    uint32_t alignment = 16;
    if (op->opcode == FP4_SM_COPY_BOX) {
        op->count = check_box(thread);
        /* A card takes 128 for a swizzled box too, but starts the pattern in its middle. */
        alignment = ((const fp4_sm_map *)op->global)->array.swizzled ? 1024 : 128;
    } else {
        check_source(thread, op->global, op->count);
    }
    fp4_sm_check_shared(thread, op->shared, op->count, alignment);
    fp4_touch touch = {&thread->warp->clock, agent_of(thread->block, fp4_sm_use_barrier(thread, 1)),
                       FP4_IN_FLIGHT, 1};
    fp4_sm_touch_shared(thread, op->shared, op->count, &touch);
    memset(thread->block->shared + op->shared, FP4_SM_POISON, op->count);
    fp4_sm_defer(thread);
}

/* 16 bytes at a time. What lies outside the array is zero, and counts among the bytes. */
static void copy_box(uint8_t *shared, const fp4_sm_op *op) {
    const fp4_boxed_array *array = &((const fp4_sm_map *)op->global)->array;
    for (uint32_t offset = 0; offset < op->count; offset += 16) {
        int64_t rest = offset / 4, word = 0, stride = 1;
        int is_inside = 1;
        for (int i = 0; i < 3; rest /= array->box[i], stride *= array->sizes[i++]) {
            int64_t place = op->place[i] + rest % array->box[i];
            is_inside &= place >= 0 && place < array->sizes[i];
            word += is_inside ? place * stride : 0;
        }
        uint8_t *to = shared + fp4_sm_swizzle(op->shared + offset, array->swizzled ? 128 : 0);
        if (is_inside)
            memcpy(to, (const uint8_t *)array->start + 4 * word, 16);
        else
            memset(to, 0, 16);
    }
}

void fp4_sm_complete_copy(const fp4_sm_pending *copy) {
    const fp4_sm_op *op = &copy->op;
    fp4_sm_block *block = copy->thread->block;
    fp4_sm_barrier *barrier = fp4_sm_barrier_at(block, op->barrier);
    if (op->opcode == FP4_SM_COPY_BOX)
        copy_box(block->shared, op);
    else
        memcpy(block->shared + op->shared, op->global, op->count);
    for (uint32_t word = op->shared / 4; word < (op->shared + op->count) / 4; word++)
        block->shared_cells[word].time = (uint32_t)barrier->phase + 1;
    fp4_sm_signal(copy->thread, barrier, NULL, -(int)op->count);
}

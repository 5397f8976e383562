/* One block of a launch on a model, and the thread of the host that runs it. An instruction set's
 * own block begins with this one. */
#ifndef FP4_KERNELS_MODEL_BLOCK_H
#define FP4_KERNELS_MODEL_BLOCK_H

#include "kernels/model/lane.h"
#include "kernels/model/scheduler.h"

/* Of a function that never returns. Told so, ASan would try to unwind a fibre as a thread. */
#ifdef __clang_analyzer__
#define FP4_STOPS __attribute__((analyzer_noreturn))
#else
#define FP4_STOPS
#endif

typedef struct fp4_model_fault {
    fp4_status status;
    fp4_error what;
    const void *code; /* the access, if `what` does not name a line yet */
} fp4_model_fault;

typedef struct fp4_model_block {
    const fp4_model_launch *launch;
    const fp4_span *allocations;
    int64_t allocation_count;
    fp4_model_fault fault;
    fp4_scheduler *scheduler;
    int thread_count;
} fp4_model_block;

/* Gives `lane` its place in the grid and its stack, after the scheduler has started. */
void fp4_lane_place(fp4_lane *lane, fp4_model_block *owner, int64_t block, int thread);

/* Sets the block's fault to "thread ... of block ... " and `what`. */
void fp4_lane_blame(const fp4_lane *lane, const void *code, const char *what);

/* The same, from the running lane, and ends the block. */
FP4_STOPS void fp4_lane_stop(const fp4_lane *lane, const void *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

const char *fp4_site_file(fp4_site site); /* without its folders */
int fp4_same_site(fp4_site one, fp4_site other);

static inline int fp4_span_holds(fp4_span span, uintptr_t address, uintptr_t bytes) {
    uintptr_t offset = address - (uintptr_t)span.start;
    return offset < (uintptr_t)span.bytes && bytes <= (uintptr_t)span.bytes - offset;
}

/* Whether one of the device's allocations holds these bytes. */
int fp4_is_allocated(const fp4_model_block *block, uintptr_t address, uintptr_t bytes);

#endif

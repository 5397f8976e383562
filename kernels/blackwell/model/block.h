/* One block of a launch on the Blackwell model: the state of an SM, and what its units
 * ask of one another. */
#ifndef FP4_KERNELS_BLACKWELL_MODEL_BLOCK_H
#define FP4_KERNELS_BLACKWELL_MODEL_BLOCK_H

#include <stddef.h>

#include "kernels/blackwell/model/interface.h"
#include "kernels/blackwell/model/order.h"
#include "kernels/model/block.h"
#include "kernels/model/module.h"
#include "support/line.h"

enum {
    FP4_SM_SHARED_WORDS = (FP4_SM_SHARED_START + FP4_SM_SHARED_BYTES) / 4,
    FP4_SM_TENSOR_LANES = 128,
    FP4_SM_TENSOR_COLUMNS = 512,
    FP4_SM_TENSOR_CELLS = FP4_SM_TENSOR_COLUMNS * FP4_SM_TENSOR_LANES / FP4_SM_WARP,
    FP4_SM_MAX_PENDING = 1024,
    FP4_SM_MAX_LOADS = 4,
    FP4_SM_POISON = 0xFF /* a byte of a result that has not arrived */
};

typedef struct fp4_sm_block fp4_sm_block;

typedef struct fp4_sm_load {
    void *registers;
    uint32_t tensor;
} fp4_sm_load;

typedef struct fp4_sm_thread {
    fp4_lane lane; /* first, so that a lane leads to its thread */
    fp4_sm_block *block;
    struct fp4_sm_warp *warp;
    fp4_sm_op *op;    /* that it is executing, or NULL */
    const void *code; /* without an instruction, the access that it is making */
    uint32_t fences;  /* proxy fences so far */
    int load_count;
    fp4_sm_load loads[FP4_SM_MAX_LOADS]; /* that it has not waited for */
} fp4_sm_thread;

typedef struct fp4_sm_warp {
    int index;
    fp4_clock clock;
    fp4_clock fenced; /* its clock at its last tcgen05.fence::after_thread_sync */
    uint32_t issued, loads_issued, loads_awaited;
    const fp4_sm_thread *issuer; /* of its tcgen05.cp, mma and commit */
    uint64_t meetings;           /* collective instructions so far */
    int arrived;
    const fp4_sm_thread *first; /* to arrive at the present one */
} fp4_sm_warp;

typedef struct fp4_sm_barrier {
    uint32_t address;
    uint64_t phase; /* how many have completed */
    int expected, lacks_arrivals, lacks_bytes;
    fp4_clock gathered, released; /* of all arrivals, and of those in the completed phases */
} fp4_sm_barrier;

/* An asynchronous instruction that has been issued and has not taken effect. */
typedef struct fp4_sm_pending {
    fp4_sm_op op;
    fp4_sm_thread *thread;
    fp4_clock clock; /* what a commit releases */
} fp4_sm_pending;

struct fp4_sm_block {
    fp4_model_block core;
    fp4_module module;
    uint64_t order, syncs;
    int at_sync, barrier_count, pending_count, has_allocated;
    fp4_sm_warp warps[FP4_SM_MAX_WARPS];
    fp4_sm_thread threads[FP4_SM_MAX_WARPS * FP4_SM_WARP];
    fp4_sm_barrier barriers[FP4_SM_MAX_BARRIERS];
    fp4_sm_pending pending[FP4_SM_MAX_PENDING]; /* oldest first */

    uint32_t first_column, columns; /* of tensor memory, while allocated */
    uint32_t tensor[FP4_SM_TENSOR_LANES][FP4_SM_TENSOR_COLUMNS];
    fp4_cell tensor_cells[FP4_SM_TENSOR_CELLS]; /* one for a column of 32 lanes */
    uint32_t tensor_read_times[FP4_READERS * FP4_SM_TENSOR_CELLS];

    _Alignas(16) uint8_t shared[4 * FP4_SM_SHARED_WORDS];
    fp4_cell shared_cells[FP4_SM_SHARED_WORDS];
    uint32_t shared_read_times[FP4_READERS * FP4_SM_SHARED_WORDS];
};

/* An instruction. A warp's is called once, with its first thread, when all 32 have arrived. */
typedef void fp4_sm_handler(fp4_sm_thread *thread);

/* block.c */
void fp4_sm_run_block(fp4_model_block *core, int64_t index, uint64_t order);

/* execute.c */
void fp4_sm_execute(fp4_lane *lane, fp4_sm_op *op);
fp4_line fp4_sm_whereabouts(const fp4_sm_op *op); /* such as "tcgen05.ld at tile.cuh:20" */
/* Ends the block from a running thread, and adds the instruction or access that it is at. */
FP4_STOPS void fp4_sm_stop(const fp4_sm_thread *thread, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* memory.c. Each stops the block at a fault. */
void fp4_sm_check_access(fp4_lane *lane, uintptr_t address, uintptr_t bytes, fp4_access access,
                         const void *code);
fp4_touch fp4_sm_ordinary(const fp4_sm_thread *thread, int writes);
void fp4_sm_check_shared(const fp4_sm_thread *thread, uint32_t address, uint32_t bytes,
                         uint32_t alignment);
void fp4_sm_touch_shared(const fp4_sm_thread *thread, uint32_t address, uint32_t bytes,
                         const fp4_touch *touch);
void fp4_sm_touch_tensor(const fp4_sm_thread *thread, int quarter, uint32_t column, int columns,
                         const fp4_touch *touch);

/* barriers.c */
fp4_sm_handler fp4_sm_sync_block, fp4_sm_init_barrier, fp4_sm_arrive, fp4_sm_test, fp4_sm_await;
/* The barrier that the thread's instruction names; it stops the block if that cannot be used. */
fp4_sm_barrier *fp4_sm_use_barrier(const fp4_sm_thread *thread, int is_asynchronous);
fp4_sm_barrier *fp4_sm_barrier_at(fp4_sm_block *block, uint32_t address); /* or NULL */
/* Counts an arrival if `clock` is given, and adds `bytes` to those that the phase lacks. */
void fp4_sm_signal(const fp4_sm_thread *thread, fp4_sm_barrier *barrier, const fp4_clock *clock,
                   int bytes);

/* pending.c */
fp4_sm_pending *fp4_sm_defer(fp4_sm_thread *thread);
int fp4_sm_unblock(fp4_sm_block *block); /* 0 if nothing pending can end a wait */

/* copies.c */
fp4_sm_handler fp4_sm_prefetch, fp4_sm_copy;
void fp4_sm_complete_copy(const fp4_sm_pending *copy);

/* tensor_memory.c */
fp4_sm_handler fp4_sm_allocate, fp4_sm_free, fp4_sm_tensor_load, fp4_sm_await_loads;

/* tensor_pipe.c */
fp4_sm_handler fp4_sm_tensor_copy, fp4_sm_tensor_multiply, fp4_sm_commit;
void fp4_sm_complete_in_pipe(const fp4_sm_pending *work);

/* warp_matrix.c */
fp4_sm_handler fp4_sm_load_matrices, fp4_sm_warp_multiply;

#endif

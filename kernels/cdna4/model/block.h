/* One block of a launch on the wavefront model. */
#ifndef FP4_KERNELS_CDNA4_MODEL_BLOCK_H
#define FP4_KERNELS_CDNA4_MODEL_BLOCK_H

#include "kernels/cdna4/model/borrowing.h"
#include "kernels/cdna4/model/interface.h"
#include "kernels/model/block.h"
#include "kernels/model/module.h"

/* The last accesses to a byte of LDS. A period is the time between two barriers. */
typedef struct fp4_lds_history {
    uint64_t write_period, read_period;
    uint16_t writers, readers; /* in those periods, a bit for each wavefront */
    uint8_t was_atomic;
} fp4_lds_history;

/* Static LDS lies among that of every other kernel in the file, so a block keeps histories only for
 * the pages that it touches. The spare ones are for arrays that begin or end inside a page. */
enum {
    FP4_LDS_PAGE_BYTES = 256,
    FP4_LDS_PAGES = FP4_WAVE_LDS_BYTES / FP4_LDS_PAGE_BYTES + 64,
    FP4_LDS_PAGES_OF_A_FILE = (16 << 20) / FP4_LDS_PAGE_BYTES
};

typedef struct fp4_lds_pages {
    int count;
    uint16_t slots[FP4_LDS_PAGES_OF_A_FILE]; /* true where `pages` points back */
    uint16_t pages[FP4_LDS_PAGES];
    fp4_lds_history history[FP4_LDS_PAGES][FP4_LDS_PAGE_BYTES];
} fp4_lds_pages;

typedef struct fp4_wave_thread {
    fp4_lane lane;         /* first, so that a lane leads to its thread */
    fp4_wave_op *waits_at; /* or NULL */
    uint64_t settlements;  /* counts those that it was released from */
} fp4_wave_thread;

typedef struct fp4_wave_meeting {
    uint64_t count; /* of those held so far */
    int arrived;
    const fp4_wave_thread *first;
} fp4_wave_meeting;

/* Zeroed, it is ready. It serves one block after another. */
typedef struct fp4_wave_block {
    fp4_model_block core;
    fp4_module module;         /* of the kernel: its thread-local variables are the static LDS */
    const fp4_wave_loan *loan; /* or NULL */
    int at_barrier;
    uint64_t period, first_period;
    int64_t lds_bytes; /* the dynamic LDS, and what has been written of the static */
    fp4_wave_meeting waves[FP4_MAX_BLOCK_THREADS / FP4_WAVE_LANES];
    fp4_wave_thread threads[FP4_MAX_BLOCK_THREADS];
    fp4_lds_history dynamic_history[FP4_WAVE_LDS_BYTES];
    fp4_lds_pages static_lds;
    _Alignas(16) uint8_t dynamic_lds[FP4_WAVE_LDS_BYTES];
} fp4_wave_block;

void fp4_wave_run_block(fp4_model_block *core, int64_t index, uint64_t order);

/* memory.c */
void fp4_wave_check_access(fp4_lane *lane, uintptr_t address, uintptr_t bytes, fp4_access access,
                           const void *code);

#endif

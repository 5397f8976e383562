/* The rows of one task on one target. */
#ifndef FP4_EXPERIMENTS_SWEEP_STAGE_H
#define FP4_EXPERIMENTS_SWEEP_STAGE_H

#include "experiments/data/own.h"
#include "experiments/sweep/entries.h"
#include "experiments/sweep/sweep.h"

typedef struct fp4_target {
    fp4_device device;
    fp4_arena arena; /* its device is NULL unless that is open */
    /* On a card it has no fences: they give each buffer pages of its own, as no application would.
     */
    fp4_arena timed_arena;
    fp4_error absence;
    double ops_per_s[2]; /* for each format; 0 before it is measured */
} fp4_target;

typedef struct fp4_stage {
    fp4_sweep *sweep;
    const fp4_observer *observer;
    const fp4_own_data *own;
    fp4_target *target;
    fp4_task task;
    const fp4_entry *entries;
    int64_t count;
    int64_t first_row; /* its number in the sweep */
} fp4_stage;

int64_t fp4_stage_rows(const fp4_stage *stage);
fp4_status fp4_stage_run(const fp4_stage *stage, fp4_error *error);

/* Describes a row and plans it. The verdict is FP4_EXACT if it can run, until an output is judged.
 * Returns FP4_OK or FP4_DEVICE_ERROR. */
fp4_status fp4_stage_plan(const fp4_stage *stage, const fp4_entry *entry, int64_t number,
                          const char *data, const char *protocol, fp4_job *job);

#endif

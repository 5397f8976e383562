/* The rows of one instance on one target. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_STAGE_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_STAGE_H

#include "experiments/harness/data/own.h"
#include "experiments/harness/sweep/entries.h"
#include "experiments/harness/sweep/sweep.h"

typedef struct fp4_target {
    fp4_device device;
    fp4_arena arena; /* its device is NULL unless that is open */
    /* On a card, without fences: they give each buffer its own pages, as no application would. */
    fp4_arena timed_arena;
    fp4_error absence;
    double ops_per_s[2]; /* for each format; 0 before it is measured */
} fp4_target;

struct fp4_stage {
    fp4_sweep *sweep;
    const fp4_observer *observer;
    const fp4_own_data *own;
    fp4_target *target;
    fp4_instance instance;
    const fp4_sweep_entry *entries;
    int64_t count;
    int64_t first_row; /* its number in the sweep */
};

int64_t fp4_stage_rows(const fp4_stage *stage);

/* Describes a row and plans it. The verdict is FP4_EXACT if it can run, until an output is judged.
 * Returns FP4_OK or FP4_DEVICE_ERROR. */
fp4_status fp4_stage_plan(const fp4_stage *stage, const fp4_sweep_entry *entry, int64_t number,
                          const char *data, const char *protocol, fp4_job *job);

#endif

/* Where the rows of a stage are checked and timed. It makes each case and its device memory when a
 * row first needs them, and shares them among all rows. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_RUNNER_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_RUNNER_H

#include "experiments/harness/sweep/stage.h"

#define FP4_CHECK_ONLY FP4_PROTOCOL_COUNT

typedef struct fp4_runner fp4_runner;

fp4_runner *fp4_runner_create(const fp4_stage *stage); /* NULL without memory */
void fp4_runner_destroy(fp4_runner *runner);

/* Chooses the data of the rows to come. It holds one kind at a time. */
void fp4_runner_use(fp4_runner *runner, fp4_data kind);

/* Gives the stage's observer a row for each entry that is not done. They are numbered from
 * `first_row`, which trials share. `error` must not be NULL. */
fp4_status fp4_runner_run(fp4_runner *runner, const fp4_sweep_entry *entries, int64_t count,
                          int64_t first_row, fp4_protocol protocol, fp4_error *error);

/* Releases the sets that timing rotates through. */
void fp4_runner_end_timing(fp4_runner *runner);

#endif

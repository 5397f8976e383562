/* Tuning one task on one target. */
#ifndef FP4_EXPERIMENTS_HARNESS_TUNING_TUNER_H
#define FP4_EXPERIMENTS_HARNESS_TUNING_TUNER_H

#include "experiments/harness/sweep/stage.h"

/* Searches the stage's entries within the request's budget. The observer gets a row for each timing
 * and check, marked as a trial, and then the stage's one row: the winner with its worst time, or
 * the reason for having none. */
fp4_status fp4_stage_tune(const fp4_stage *stage, fp4_error *error);

#endif

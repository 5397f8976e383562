/* Gives an access that runs into a fence the name of the tuple's item, not of the harness's buffer.
 * Kernels in the interpreter or on the model are stopped before they get that far. */
#ifndef FP4_EXPERIMENTS_HARNESS_SUBMISSION_OVERRUN_H
#define FP4_EXPERIMENTS_HARNESS_SUBMISSION_OVERRUN_H

#include "experiments/harness/sweep/sweep.h"

/* For the rest of a worker's life. Other faults go on to the handler that was there. */
void fp4_tuple_watch(fp4_job_state *progress);

/* The host says where an item of the next call lies in host memory. */
void fp4_tuple_place(int index, const char *name, const void *start, int64_t bytes);

#endif

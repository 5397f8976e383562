/* Finding the problem that a request's files are for. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_OWN_DATA_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_OWN_DATA_H

#include "experiments/harness/data/own.h"
#include "experiments/harness/sweep/sweep.h"

/* Loads the files for the first problem that takes them and has a selected variant, and makes the
 * request's suite theirs. The observer gets any warnings. Free `own->pool` even if this fails. */
fp4_status fp4_own_data_adopt(fp4_own_data *own, fp4_request *request,
                              const fp4_variant_list *known, const fp4_observer *observer,
                              fp4_error *error);

#endif

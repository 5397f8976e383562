/* What more calls of a dense kernel reveal: the order of its sums, and how it reads its weights. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_INQUIRY_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_INQUIRY_H

#include "experiments/harness/check/check.h"
#include "reference/order.h"
#include "reference/probe.h"

/* Whether the job's kernel has no replay, and the search is worth its time. */
int fp4_can_seek_order(const fp4_checker *checker, const fp4_job *job);
int fp4_can_probe(const fp4_checker *checker);

/* These two call the kernel on operands like the case's. One that refuses them has shown nothing,
 * which is no error. */
fp4_status fp4_seek_order(const fp4_case *wide, fp4_arena *arena, fp4_job *job,
                          fp4_discovery *discovery, fp4_error *error);
fp4_status fp4_probe_kernel(const fp4_case *test, fp4_arena *arena, fp4_job *job, fp4_probe *probe,
                            fp4_error *error);

/* Makes the row FP4_MODEL if the order predicts the checker's output. */
fp4_status fp4_hold_to_order(const fp4_checker *checker, const fp4_discovery *discovery,
                             fp4_row *row, fp4_error *error);

#endif

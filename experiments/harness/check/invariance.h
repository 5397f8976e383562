/* Testing a plan's claim that a token's output bits depend on nothing else in the call. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_INVARIANCE_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_INVARIANCE_H

#include "experiments/harness/check/check.h"

/* A plan makes the claim by accepting the option invariant=1. */
static inline int fp4_claims_invariance(const fp4_plan *plan) {
    return fp4_plan_option(plan, "invariant") == 1;
}

/* After a check that passed: plans the job's variant anew for other numbers of tokens, with and
 * without `constant_weights`, runs it on the same tokens in other places, and compares each
 * token's output with the check's. Says in the row's note how many calls agreed. */
fp4_status fp4_check_invariance(const fp4_checker *checker, fp4_job *job, fp4_error *error);

#endif

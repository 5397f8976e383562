/* What is learnt from the output of a check that failed. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_FAILURE_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_FAILURE_H

#include "experiments/harness/check/case.h"
#include "reference/diagnose.h"

#define FP4_REMEMBERED_DIAGNOSES 16

/* The configurations of a broken kernel mostly give the same bytes, and a diagnosis can take
 * seconds. For one case; zeroed, it is empty. */
typedef struct fp4_known_failures {
    int count;
    uint64_t digests[FP4_REMEMBERED_DIAGNOSES];
    fp4_diagnosis diagnoses[FP4_REMEMBERED_DIAGNOSES];
} fp4_known_failures;

fp4_status fp4_diagnose_failure(fp4_known_failures *earlier, const fp4_case *test,
                                const uint16_t *output, fp4_diagnosis *diagnosis, fp4_error *error);

#endif

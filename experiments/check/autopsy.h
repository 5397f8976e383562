/* What is learnt from the output of a check that failed. */
#ifndef FP4_EXPERIMENTS_CHECK_AUTOPSY_H
#define FP4_EXPERIMENTS_CHECK_AUTOPSY_H

#include "experiments/check/case.h"
#include "reference/diagnose.h"

#define FP4_REMEMBERED_DIAGNOSES 16

/* The configurations of a broken kernel mostly give the same bytes, and a diagnosis can take
 * seconds. For one case; zeroed, it is empty. */
typedef struct fp4_autopsies {
    int count;
    uint64_t digests[FP4_REMEMBERED_DIAGNOSES];
    fp4_diagnosis diagnoses[FP4_REMEMBERED_DIAGNOSES];
} fp4_autopsies;

/* Diagnoses the first batch that is outside the bound, or else the first that is inexact. */
fp4_status fp4_autopsy(fp4_autopsies *earlier, const fp4_case *test, const uint16_t *output,
                       fp4_diagnosis *diagnosis, fp4_error *error);

#endif

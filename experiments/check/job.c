#include "experiments/check/job.h"

#include <math.h>
#include <stdio.h>

void fp4_row_reject(fp4_row *row, fp4_verdict verdict, const char *reason) {
    row->verdict = verdict;
    row->median_us = row->noise = NAN;
    row->samples = 0;
    (void)snprintf(row->note, sizeof row->note, "%s", reason);
}

fp4_status fp4_row_merge(fp4_row *row, const fp4_judgement *judgement, fp4_error *error) {
    if (judgement->verdict > row->verdict) {
        row->verdict = judgement->verdict;
        row->inexact = judgement->inexact;
        row->modelled = judgement->modelled;
        row->past_contest = judgement->past_contest;
    }
    if (judgement->verdict == FP4_FAIL)
        return fp4_fail(error, FP4_INVALID, "%s", judgement->reason);
    return FP4_OK;
}

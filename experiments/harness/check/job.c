#include "experiments/harness/check/job.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void fp4_row_mark(fp4_row *row, fp4_verdict verdict, const char *reason) {
    row->verdict = verdict;
    (void)snprintf(row->note, sizeof row->note, "%s", reason);
}

void fp4_row_reject(fp4_row *row, fp4_verdict verdict, const char *reason) {
    fp4_row_mark(row, verdict, reason);
    row->median_us = row->noise = NAN;
    row->samples = 0;
}

void fp4_row_add_note(fp4_row *row, const char *words) {
    size_t used = strlen(row->note);
    (void)snprintf(row->note + used, sizeof row->note - used, "%s%s", used ? "; " : "", words);
}

fp4_status fp4_outcome_merge(fp4_outcome *outcome, const fp4_judgement *judgement,
                             fp4_error *error) {
    fp4_row *row = &outcome->row;
    outcome->is_compared = 1;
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

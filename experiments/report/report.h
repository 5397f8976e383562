/* The whole report: report.md with its pictures, and report.html, which needs no other file. */
#ifndef FP4_EXPERIMENTS_REPORT_REPORT_H
#define FP4_EXPERIMENTS_REPORT_REPORT_H

#include "experiments/report/merge.h"
#include "experiments/report/study.h"
#include "experiments/studies/accuracy/accuracy.h"

typedef struct fp4_report_request {
    const char *folder;
    /* Each may be NULL. */
    const fp4_accuracy *accuracy;
    const char *const *inputs; /* which no output may replace, as in protect.h */
    fp4_progress *progress;    /* counts pictures */
    const fp4_study *studies;  /* FP4_STUDY_COUNT of them; one with no measures is left out */
} fp4_report_request;

typedef struct fp4_report_outcome {
    int pictures;
    int lacks_gnuplot; /* so the report has only its tables */
} fp4_report_outcome;

/* `rows` are merged and not empty. The folder is made if need be, and its files appear together. */
fp4_status fp4_report_write(const fp4_rows *rows, const fp4_report_request *asked,
                            fp4_report_outcome *outcome, fp4_error *error);

#endif

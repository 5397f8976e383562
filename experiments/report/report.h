/* The whole report: report.md with its pictures, and report.html, which needs no other file. */
#ifndef FP4_EXPERIMENTS_REPORT_REPORT_H
#define FP4_EXPERIMENTS_REPORT_REPORT_H

#include "experiments/accuracy/accuracy.h"
#include "experiments/report/merge.h"

typedef struct fp4_report_outcome {
    int pictures;
    int lacks_gnuplot; /* so the report has only its tables */
} fp4_report_outcome;

/* `rows` are merged and not empty. The folder is made if need be, and its files appear together.
 * `accuracy` may be NULL. */
fp4_status fp4_report_write(const fp4_rows *rows, const fp4_accuracy *accuracy, const char *folder,
                            fp4_report_outcome *outcome, fp4_error *error);

#endif

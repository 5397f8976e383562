/* The results file of a sweep, from its start to its end. */
#ifndef FP4_EXPERIMENTS_RESULTS_FILE_H
#define FP4_EXPERIMENTS_RESULTS_FILE_H

#include "experiments/results/row.h"
#include "support/line.h"
#include "support/lock.h"

/* Zeroed, there is none, and the functions below do nothing. */
typedef struct fp4_results_file {
    const char *path;
    fp4_lock lock;
    int64_t saved;      /* how many rows it has been given */
    char old[PATH_MAX]; /* where its earlier content is kept, if it had any */
} fp4_results_file;

/* Before the work. It refuses a tensor file, one of `inputs` (as in protect.h), a place that cannot
 * be written, and a file that another sweep has open. `path` may be NULL. */
fp4_status fp4_results_open(fp4_results_file *file, const char *path, const char *const *inputs,
                            fp4_error *error);

/* Whether it can be saved now and then. A pipe can be written only once. */
int fp4_results_is_file(const fp4_results_file *file);

/* Writes all rows so far, unless it has them already. */
fp4_status fp4_results_save(fp4_results_file *file, const fp4_rows *rows, fp4_error *error);

/* The earlier content is deleted only if the sweep ran to its end and measured something. Otherwise
 * the line says where it is. */
fp4_line fp4_results_close(fp4_results_file *file, int is_complete, int has_measured);

#endif

/* Which of the variants that a user named have run. A sweep whose rows are all skipped has no FAIL,
 * and would pass for a success. */
#ifndef FP4_EXPERIMENTS_CLI_SWEEP_COVERAGE_H
#define FP4_EXPERIMENTS_CLI_SWEEP_COVERAGE_H

#include "experiments/harness/sweep/sweep.h"

typedef struct fp4_covered {
    int has_run;
    fp4_line obstacle; /* of its first row */
} fp4_covered;

/* Zeroed, nothing has run. */
typedef struct fp4_coverage {
    fp4_covered all, patterns[FP4_MAX_PATTERNS], plugins[FP4_MAX_PLUGINS];
} fp4_coverage;

void fp4_coverage_add(fp4_coverage *coverage, const fp4_request *request,
                      const fp4_outcome *outcome);

/* A line on standard error for each pattern or plugin that ran nothing. Returns their count. */
int fp4_coverage_print_gaps(const fp4_coverage *coverage, const fp4_request *request,
                            const char *prefix);

#endif

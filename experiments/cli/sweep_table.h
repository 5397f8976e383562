/* The table that check, bench and run print. */
#ifndef FP4_EXPERIMENTS_CLI_SWEEP_TABLE_H
#define FP4_EXPERIMENTS_CLI_SWEEP_TABLE_H

#include "experiments/cli/sweep_options.h"

typedef struct fp4_sweep_table {
    const fp4_sweep_options *options;
    fp4_sweep_extent extent;
} fp4_sweep_table;

void fp4_sweep_table_head(const fp4_sweep_table *table);
void fp4_sweep_table_row(const fp4_sweep_table *table, const fp4_outcome *outcome);

/* The geomeans of timed rows, and a count of each verdict. */
fp4_status fp4_sweep_table_foot(const fp4_sweep_table *table, const fp4_rows *rows, double seconds,
                                fp4_error *error);

#endif

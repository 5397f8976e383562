/* The columns of a results file, and each one's field in a row. */
#ifndef FP4_EXPERIMENTS_RESULTS_COLUMNS_H
#define FP4_EXPERIMENTS_RESULTS_COLUMNS_H

#include "experiments/results/row.h"
#include "support/column.h"

extern const fp4_column fp4_columns[]; /* in the order written */

#endif

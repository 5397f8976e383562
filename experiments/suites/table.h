/* A suite that is a table with named columns, as a spreadsheet or a results file is. */
#ifndef FP4_EXPERIMENTS_SUITES_TABLE_H
#define FP4_EXPERIMENTS_SUITES_TABLE_H

#include "experiments/suites/suite.h"
#include "reference/text/csv.h"

/* If the first line of `text` has cells named m, n and k, the character that parts them; else 0. */
char fp4_suite_table_delimiter(const char *text);

/* Adds the rows under the header at which `csv` stands, and counts them in `*shapes`. The columns
 * `problem` and `l` are optional, and others are ignored. Messages name the line. */
fp4_status fp4_suite_add_table(fp4_suite *suite, fp4_csv *csv, int *shapes, fp4_error *error);

#endif

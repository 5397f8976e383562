/* A CSV file as a table, cell for cell. */
#ifndef FP4_EXPERIMENTS_REPORT_PLAIN_TABLE_H
#define FP4_EXPERIMENTS_REPORT_PLAIN_TABLE_H

#include "experiments/report/page.h"
#include "support/status.h"

/* A column named `conditions` is not one of the table's: its cells make a paragraph after it. */
fp4_status fp4_plain_table(const char *path, fp4_page *page, fp4_error *error);

#endif

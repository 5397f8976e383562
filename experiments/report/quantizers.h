/* The quantizers' results as a table. */
#ifndef FP4_EXPERIMENTS_REPORT_QUANTIZERS_H
#define FP4_EXPERIMENTS_REPORT_QUANTIZERS_H

#include "experiments/report/page.h"
#include "experiments/studies/quantizers/quantizers.h"

/* The times, the count of cases, and each row's first failure. */
void fp4_quantizers_table(const fp4_quantizer_results *results, fp4_page *page);

/* The same for each CSV file of a folder, which need not exist. */
fp4_status fp4_quantizers_tables(const char *folder, fp4_page *page, fp4_error *error);

#endif

/* The accuracy experiment as a figure and a table. */
#ifndef FP4_EXPERIMENTS_REPORT_ACCURACY_H
#define FP4_EXPERIMENTS_REPORT_ACCURACY_H

#include "experiments/report/gnuplot.h"
#include "experiments/report/page.h"
#include "experiments/studies/accuracy/accuracy.h"

#define FP4_ACCURACY_DESCRIPTION "The error of quantizing by each recipe, MXFP4 beside NVFP4"

/* Opens `script`, and fills it with all that gnuplot needs to print the figure as SVG. */
fp4_status fp4_accuracy_script(const fp4_accuracy *accuracy, fp4_buffer *script, fp4_error *error);
void fp4_accuracy_table(const fp4_accuracy *accuracy, fp4_page *page);

#endif

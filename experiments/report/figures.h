/* The figures of the report and the docs. */
#ifndef FP4_EXPERIMENTS_REPORT_FIGURES_H
#define FP4_EXPERIMENTS_REPORT_FIGURES_H

#include "experiments/report/gnuplot.h"
#include "experiments/report/grid.h"

#define FP4_MAX_FIGURE_LINES 200

typedef enum fp4_figure {
    FP4_FIGURE_LADDER,
    FP4_FIGURE_TREE,
    FP4_FIGURE_SHAPES,
    FP4_FIGURE_TOKENS,
    FP4_FIGURE_ROOFLINE,
    FP4_FIGURE_COUNT
} fp4_figure;

const char *fp4_figure_name(fp4_figure figure); /* such as "ladder" */

/* What it shows, for those who cannot see it. */
fp4_line fp4_figure_description(fp4_figure figure, const fp4_grid *grid);

/* Whether the grid has the numbers that the figure is made of. */
int fp4_figure_is_possible(fp4_figure figure, const fp4_grid *grid);

/* Opens `script`, and fills it with all that gnuplot needs to print the figure as SVG. */
fp4_status fp4_figure_script(fp4_figure figure, const fp4_grid *grid, fp4_buffer *script,
                             fp4_error *error);

#endif

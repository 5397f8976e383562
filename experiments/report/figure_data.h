/* What each figure hands to its script in plots/: a table `$data`, and variables. */
#ifndef FP4_EXPERIMENTS_REPORT_FIGURE_DATA_H
#define FP4_EXPERIMENTS_REPORT_FIGURE_DATA_H

#include <math.h>

#include "experiments/report/gnuplot.h"
#include "experiments/report/standing.h"

#define FP4_NAME_CHARACTERS 32 /* a longer name is cut in a figure */

typedef struct fp4_figure_text {
    fp4_line point; /* for the title: what the figure shows to be so */
    fp4_line notes[12];
    int note_count;
} fp4_figure_text;

/* Adds a line under the figure, unless it is empty. */
void fp4_figure_note(fp4_figure_text *text, const char *note);

/* gnuplot drops a line of a table that holds a NaN, and its labels with it. */
static inline double fp4_or_zero(double value) {
    return isnan(value) ? 0 : value;
}

void fp4_ladder_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to);
void fp4_tree_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to);
void fp4_shapes_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to);
void fp4_tokens_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to);
void fp4_roofline_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to);

#endif

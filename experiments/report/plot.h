/* A figure for a paper, of any column of a sweep against any other. */
#ifndef FP4_EXPERIMENTS_REPORT_PLOT_H
#define FP4_EXPERIMENTS_REPORT_PLOT_H

#include "experiments/report/merge.h"

#define FP4_PLOT_MAX_SERIES 24
#define FP4_PLOT_MAX_NAMES 60 /* along an x axis that is not a number */
#define FP4_PLOT_MAX_CONDITIONS 32

typedef enum fp4_axis_scale { FP4_SCALE_AUTO, FP4_SCALE_LINEAR, FP4_SCALE_LOG } fp4_axis_scale;

/* Columns are named as in fields.h. */
typedef struct fp4_plot {
    const char *x, *y;
    const char *series; /* NULL for a single series */
    /* COLUMN=VALUE. A value is a number or a glob, or several with commas between them. */
    const char *where[FP4_PLOT_MAX_CONDITIONS];
    int conditions;
    fp4_axis_scale x_scale, y_scale;
    const char *title;             /* NULL for the problem and the device */
    const char *x_label, *y_label; /* NULL for the column's own */
    double width, height;          /* in inches; 0 for the usual */
    const char *file;              /* ends in .pdf, .svg or .png */
    const char *const *inputs;     /* which no output may replace, as in protect.h */
} fp4_plot;

/* Draws from merged rows. The script and its data go beside the figure, as .gp and .dat. Without
 * gnuplot it writes those two and returns FP4_UNSUPPORTED. `left_out` says which rows
 * that meet the conditions gave no point, or is empty. */
fp4_status fp4_plot_write(const fp4_rows *rows, const fp4_plot *plot, fp4_line *left_out,
                          fp4_error *error);

#endif

/* The points of a plot: the timed rows that meet its conditions, one for each series and x. */
#ifndef FP4_EXPERIMENTS_REPORT_POINTS_H
#define FP4_EXPERIMENTS_REPORT_POINTS_H

#include "experiments/report/plot.h"
#include "support/pool.h"

typedef struct fp4_point {
    const fp4_row *row;
    int series;
    double x; /* on an axis of names, the name's place */
    double y, least, greatest;
} fp4_point;

typedef struct fp4_points {
    fp4_point *items; /* by series, then by x */
    int64_t count;
    int series;
    int is_named;      /* the x values are names */
    fp4_line left_out; /* such as "2 rows left out: 04_fused (FAIL)", or empty */
} fp4_points;

fp4_status fp4_points_find(const fp4_rows *rows, const fp4_plot *plot, fp4_pool *pool,
                           fp4_points *points, fp4_error *error);

#endif

/* Times laid out as lines, such as variants, against shapes. Tables and figures share it. */
#ifndef FP4_EXPERIMENTS_REPORT_GRID_H
#define FP4_EXPERIMENTS_REPORT_GRID_H

#include "experiments/report/query.h"

/* Follows a time that is not the default configuration's. */
#define FP4_TUNED_MARK "†"

#define FP4_MAX_GRID_CELLS (INT64_C(1) << 22)

typedef struct fp4_line {
    const char *name;
    const char *idea;
    fp4_role role;
    fp4_verdict verdict; /* the worst of its rows that ran */
    /* By shape: */
    const fp4_row **rows; /* the row shown, or NULL */
    double *times;        /* in microseconds, or NaN */
    char *tuned;          /* the row is the fastest of some configurations, not the default */
    int64_t timed;        /* how many shapes have a time */
    int any_tuned;
} fp4_line;

typedef struct fp4_grid {
    fp4_selection selection;
    fp4_line *lines;
    int64_t line_count;
    fp4_line floor;
    int any_tuned;
} fp4_grid;

typedef enum fp4_lines_by { FP4_BY_VARIANT, FP4_BY_CONFIG } fp4_lines_by;

/* The selection is of one device, problem, target, kind of data and protocol. */
fp4_status fp4_grid_create(const fp4_selection *selection, fp4_lines_by by, fp4_pool *pool,
                           fp4_grid *grid, fp4_error *error);

/* `auto`; without it, a line of each shape's fastest step or guest. */
fp4_status fp4_grid_leader(const fp4_grid *grid, fp4_pool *pool, fp4_line *leader,
                           fp4_error *error);

/* Over the shapes that the line has a time for; NaN if there are none. */
double fp4_line_geomean(const fp4_grid *grid, const fp4_line *line);

/* How many times faster `line` is than `other`: a geomean over the `*shared` shapes that both
 * have, or NaN. */
double fp4_line_speedup(const fp4_grid *grid, const fp4_line *line, const fp4_line *other,
                        int64_t *shared);

/* The time at a shape, or why there is none. */
fp4_label fp4_line_label(const fp4_line *line, int64_t shape);

/* Such as "contest suite, contest data, stream protocol". */
fp4_phrase fp4_grid_conditions(const fp4_grid *grid);

#endif

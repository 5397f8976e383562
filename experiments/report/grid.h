/* Times laid out as lines, such as variants, against shapes. Tables and figures share it. */
#ifndef FP4_EXPERIMENTS_REPORT_GRID_H
#define FP4_EXPERIMENTS_REPORT_GRID_H

#include "experiments/report/query.h"

/* Follows a time that is not the default configuration's. */
#define FP4_TUNED_MARK "†"
/* Follows a time, or the name, of a peer that is less accurate. */
#define FP4_ROUGH_MARK "‡"

#define FP4_MAX_GRID_CELLS (INT64_C(1) << 22)

typedef struct fp4_series {
    const char *name;
    const char *idea, *builds_on;
    fp4_regime regime;
    fp4_role role;
    fp4_verdict verdict; /* the worst of its rows that ran */
    /* By shape: */
    const fp4_row **rows; /* the row shown, or NULL */
    double *times;        /* in microseconds, or NaN */
    char *tuned;          /* the row is the fastest of some configurations, not the default */
    int64_t timed;        /* how many shapes have a time */
    int any_tuned, any_rough;
    int is_wrong; /* a row failed, and not as a rough one does */
} fp4_series;

typedef struct fp4_grid {
    fp4_selection selection;
    fp4_series *lines;
    int64_t line_count;
    fp4_series floor;
    int any_tuned;
    /* `auto`; without it, each shape's fastest step or guest. */
    const fp4_series *leader;
    const fp4_series *beside; /* the leader by another protocol, or NULL */
    /* What the leader is compared with: the peers, and the guests too if it is `auto`. */
    const fp4_series **rivals;
    int rival_count;
    /* The shapes that every mean covers: those that the leader and the rivals all have. A rival
     * that would leave under half of the leader's gets no mean instead. */
    char *in_mean;
    int64_t mean_shapes;
    double *least, least_mean; /* of all the lines: by shape, and of their geomeans */
} fp4_grid;

typedef enum fp4_lines_by { FP4_BY_VARIANT, FP4_BY_CONFIG } fp4_lines_by;

/* The selection is of one device, problem, target, kind of data and protocol. */
fp4_status fp4_grid_create(const fp4_selection *selection, fp4_lines_by by, fp4_pool *pool,
                           fp4_grid *grid, fp4_error *error);

/* Sets `beside` from those of `rows` that differ from the grid's only in having this protocol. It
 * stays NULL if there are none. */
fp4_status fp4_grid_add_beside(fp4_grid *grid, const fp4_selection *rows, const char *protocol,
                               fp4_pool *pool, fp4_error *error);

/* The leader, `beside`, the rivals and the floor, then NULL. */
const fp4_series *fp4_grid_contender(const fp4_grid *grid, int index);

/* In place of a shape's index, where a function takes either. */
#define FP4_MEAN (-1)

/* The time at a shape, or the geomean. NaN if the line lacks it, or a shape of the mean. */
double fp4_series_time(const fp4_grid *grid, const fp4_series *line, int64_t shape);

/* The same with its marks, or why there is none. */
fp4_label fp4_series_label(const fp4_grid *grid, const fp4_series *line, int64_t shape);

/* Its name, with the marks that any of its times has. */
fp4_line fp4_series_title(const fp4_series *line);

/* How many times faster `line` is than `other`, by their geomeans. */
double fp4_series_speedup(const fp4_grid *grid, const fp4_series *line, const fp4_series *other);

/* Such as "contest shapes, contest data, bf16 output, stream protocol". */
fp4_line fp4_grid_setting(const fp4_grid *grid);
fp4_line fp4_grid_conditions(const fp4_grid *grid); /* with the options too */

#endif

/* The rows of many results files as one ordered list, and what a row's name tells. */
#ifndef FP4_EXPERIMENTS_REPORT_MERGE_H
#define FP4_EXPERIMENTS_REPORT_MERGE_H

#include "experiments/results/row.h"
#include "support/line.h"

/* Appends the rows of a file, or of each *.csv in a folder. */
fp4_status fp4_merge_read(const char *path, fp4_rows *rows, fp4_error *error);

/* Orders the rows by device, problem, place in the ladder and shape. Of rows for the same
 * measurement the last one stays; `*replaced`, which may be NULL, counts the others. */
fp4_status fp4_merge_finish(fp4_rows *rows, int64_t *replaced, fp4_error *error);

/* Where a problem is invariant by default, tables compare kernels whether they are or not, so that
 * a peer is shown in its fastest mode. The first drops that option from the spelled-out `options`,
 * and returns whether it was off. The second makes it part of each row's configuration. */
int fp4_drop_invariance(const char *problem, char *options);
void fp4_merge_invariance(fp4_rows *rows);

/* In the order of a ladder. A step is numbered; a guest is any other kernel, such as a plugin. */
typedef enum fp4_role {
    FP4_ROLE_STEP,
    FP4_ROLE_GUEST,
    FP4_ROLE_AUTO,
    FP4_ROLE_PEER,
    FP4_ROLE_FLOOR
} fp4_role;

/* A short text returned by value. */
typedef struct fp4_label {
    char text[96];
} fp4_label;

/* The parts of <problem>/<target>/<step>. A name with no target has an empty one. */
fp4_label fp4_row_target(const fp4_row *row);
const char *fp4_row_step(const fp4_row *row);
fp4_role fp4_row_role(const fp4_row *row);

/* Adds "(this machine)" to its device. */
void fp4_row_mark_local(fp4_row *row);

/* Whether it passed its check, and was timed. */
int fp4_row_is_timed(const fp4_row *row);

/* Whether it is a timed peer's that failed by being less accurate, not by being wrong: its error is
 * at most FP4_ROUGH_ERROR times that of correct rounding, or was not recorded. */
#define FP4_ROUGH_ERROR 10
int fp4_row_is_rough(const fp4_row *row);

/* From a picosecond to ten days. Any other time is a damaged cell, which would swamp every scale.
 */
int fp4_time_is_plausible(double microseconds);

/* Whether its time goes into tables, means and figures. */
int fp4_row_counts(const fp4_row *row);

int fp4_shape_order(fp4_shape a, fp4_shape b); /* like strcmp */
fp4_label fp4_shape_label(fp4_shape shape);    /* such as 4×2880×512 */

/* Of kinds of data, or of protocols: the project's own in their usual order, then any others. */
int fp4_usual_order(const char *a, const char *b);

/* The merged order, without regard to configuration and seed. */
int fp4_case_order(const fp4_row *a, const fp4_row *b);

/* Copies the next item of a list with commas, and moves past it. Returns 0 at the end. */
int fp4_list_next(const char **list, fp4_label *item);

/* Appends an item to a list, after `separator` unless it is the first. */
void fp4_list_add(fp4_line *list, const char *separator, const char *item);

/* Three significant digits and no exponent; a dash for NaN. */
fp4_label fp4_number_label(double value);
fp4_label fp4_ratio_label(double ratio);   /* such as 0.95× */
fp4_label fp4_percent_label(double share); /* such as 25% */

#endif

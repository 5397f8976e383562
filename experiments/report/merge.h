/* The rows of many results files as one ordered list, and what a row's name tells. */
#ifndef FP4_EXPERIMENTS_REPORT_MERGE_H
#define FP4_EXPERIMENTS_REPORT_MERGE_H

#include "experiments/results/row.h"

/* Appends the rows of a file, or of each *.csv in a folder. */
fp4_status fp4_merge_read(const char *path, fp4_rows *rows, fp4_error *error);

/* Orders the rows by device, problem, place in the ladder and shape. Of rows for the same
 * measurement the last one stays; `*replaced`, which may be NULL, counts the others. */
fp4_status fp4_merge_finish(fp4_rows *rows, int64_t *replaced, fp4_error *error);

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

/* Whether it has a time that counts: the time of a wrong result does not. */
int fp4_row_is_timed(const fp4_row *row);

int fp4_shape_order(fp4_shape a, fp4_shape b); /* like strcmp */
fp4_label fp4_shape_label(fp4_shape shape);    /* such as 4×2880×512 */

/* Of kinds of data, or of protocols: the project's own in their usual order, then any others. */
int fp4_usual_order(const char *a, const char *b);

/* The merged order, without regard to configuration and seed. */
int fp4_case_order(const fp4_row *a, const fp4_row *b);

/* Copies the next item of a list with commas, and moves past it. Returns 0 at the end. */
int fp4_list_next(const char **list, fp4_label *item);

/* Three significant digits and no exponent; a dash for NaN. */
fp4_label fp4_number_label(double value);

#endif

/* A row's values by name: its columns, its tunable parameters, and shape, target, step, tflops,
 * gbps and floor_share, which follow from the columns. */
#ifndef FP4_EXPERIMENTS_REPORT_FIELDS_H
#define FP4_EXPERIMENTS_REPORT_FIELDS_H

#include "experiments/report/merge.h"
#include "experiments/results/columns.h"

typedef struct fp4_field {
    char text[FP4_CELL_BYTES]; /* empty if the row has no value */
    double number;             /* NaN unless the value is a number */
} fp4_field;

/* Returns 0 if this row has no field of that name. */
int fp4_field_get(const fp4_row *row, const char *name, fp4_field *field);

/* For an axis: with its unit, if it has one. */
const char *fp4_field_label(const char *name);

/* The power of the row's time in the field: 1 for the time, -1 for a rate, and otherwise 0. */
int fp4_field_time_power(const char *name);

#endif

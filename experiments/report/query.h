/* Choosing among merged rows. */
#ifndef FP4_EXPERIMENTS_REPORT_QUERY_H
#define FP4_EXPERIMENTS_REPORT_QUERY_H

#include "experiments/report/merge.h"
#include "support/pool.h"

/* The suite of the shapes that are in no built-in one. */
#define FP4_OTHER_SHAPES "other"

/* Letter case does not matter, and NULL matches every row. */
typedef struct fp4_query {
    const char *device, *target, *problem, *data, *protocol, *out_type, *options;
    const char *steps;  /* globs for the last part of a variant's name, separated by commas */
    const char *suites; /* names separated by commas */
    const char *tokens; /* values of M, separated by commas */
    const char *layers; /* NxK or NxKxL, separated by commas */
    int best;           /* show each shape's fastest configuration, even beside the default */
} fp4_query;

/* The rows that a query chose, in their merged order, and their shapes, in the suites' order. */
typedef struct fp4_selection {
    fp4_query query;
    const fp4_row **rows;
    int64_t count;
    fp4_shape *shapes;
    int64_t shape_count;
} fp4_selection;

fp4_status fp4_select_all(const fp4_rows *rows, fp4_pool *pool, fp4_selection *selection,
                          fp4_error *error);
fp4_status fp4_select(const fp4_selection *from, const fp4_query *query, fp4_pool *pool,
                      fp4_selection *selection, fp4_error *error);

/* The values of a column, in order of appearance. Those past the limit are only noted. */
#define FP4_MAX_VALUES 64
typedef struct fp4_values {
    fp4_label items[FP4_MAX_VALUES];
    int count, has_more;
} fp4_values;

void fp4_selection_values(const fp4_selection *selection, const char *column, fp4_values *values);

/* Those values that are not empty, as "a, b, c". */
fp4_line fp4_selection_list(const fp4_selection *selection, const char *column);

#endif

/* What the timed rows of a sweep add up to. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_SUMMARY_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_SUMMARY_H

#include "experiments/results/row.h"

/* Of one variant, kind of data, protocol and options, with its fastest configuration on each shape.
 */
typedef struct fp4_geomean {
    const fp4_row *first; /* one of its rows */
    int64_t shapes, rows;
    double median_us, floor_us;
} fp4_geomean;

/* Sorted by data, protocol, options and variant. The caller frees `*means`. */
fp4_status fp4_summarise(const fp4_rows *rows, fp4_geomean **means, int64_t *count,
                         fp4_error *error);

#endif

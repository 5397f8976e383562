/* Comparing two runs, measurement by measurement. */
#ifndef FP4_EXPERIMENTS_REPORT_DIFF_H
#define FP4_EXPERIMENTS_REPORT_DIFF_H

#include "experiments/report/merge.h"
#include "support/pool.h"

#define FP4_DIFF_THRESHOLD 0.02    /* the usual least change that counts */
#define FP4_DIFF_QUIET 0.05        /* with more noise than this, equal times are unclear */
#define FP4_DIFF_UNKNOWN_NOISE 1.0 /* stands for noise that a file does not give */

typedef enum fp4_change {
    FP4_CHANGE_SAME,
    FP4_CHANGE_FASTER,
    FP4_CHANGE_SLOWER,
    FP4_CHANGE_UNCLEAR,
    FP4_CHANGE_FIXED,   /* it failed, and now passes */
    FP4_CHANGE_BROKEN,  /* it fails now, and did not before */
    FP4_CHANGE_VERDICT, /* any other change of verdict, with no times to compare */
    FP4_CHANGE_ADDED,
    FP4_CHANGE_REMOVED,
    FP4_CHANGE_COUNT
} fp4_change;

const char *fp4_change_name(fp4_change change);

typedef struct fp4_pair {
    const fp4_row *before, *after; /* one is NULL for a row that was added or removed */
    const fp4_row *row;            /* the later of those that are there */
    fp4_change change;
    double noise; /* of the ratio of their times, or NaN */
} fp4_pair;

/* Whether the row passed before, and is now skipped or missing. */
int fp4_pair_is_lost(const fp4_pair *pair);

typedef struct fp4_diff {
    fp4_pair *pairs;
    int64_t count;
    int64_t tally[FP4_CHANGE_COUNT];
    int64_t lost;
    int across_devices;   /* each run has one device, and they differ */
    int has_many_devices; /* in one run */
} fp4_diff;

/* Both lists are merged. `threshold` is a fraction. */
fp4_status fp4_diff_runs(const fp4_rows *before, const fp4_rows *after, double threshold,
                         fp4_pool *pool, fp4_diff *diff, fp4_error *error);

#endif

/* What the search of one shape has tried. Plain data that the worker shares with its supervisor, so
 * that after a crash the next worker goes on from there. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_TRIALS_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_TRIALS_H

#include "experiments/harness/timing/timer.h"
#include "experiments/results/row.h"

#define FP4_MAX_TRIALS 8192

typedef struct fp4_search_trial {
    int candidate; /* an index into the search's space */
    int has_failed;
    int timings[FP4_PROTOCOL_COUNT];
    double worst_us[FP4_PROTOCOL_COUNT];
} fp4_search_trial;

typedef struct fp4_trials {
    int64_t row;        /* of the sweep, for which they are */
    double seconds;     /* of the budget, spent */
    double row_seconds; /* what a row of the last batch cost; 0 before that is known */
    int count;
    fp4_search_trial items[FP4_MAX_TRIALS];
} fp4_trials;

/* How often it has been timed: by each protocol, where there are several. */
int fp4_search_timings(const fp4_search_trial *trial);

/* Its worst time, or the geometric mean of each protocol's. Infinite if it has failed or has none.
 */
double fp4_search_score(const fp4_search_trial *trial);

/* Writes the indices of up to `most` trials with at least `timings`, the best first, and returns
 * their count. */
int fp4_trials_rank(const fp4_trials *trials, int timings, int *best, int most);

#endif

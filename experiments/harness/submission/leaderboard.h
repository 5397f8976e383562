/* Whether a submission would pass its GPU MODE leaderboard, as far as its rows show. */
#ifndef FP4_EXPERIMENTS_HARNESS_SUBMISSION_LEADERBOARD_H
#define FP4_EXPERIMENTS_HARNESS_SUBMISSION_LEADERBOARD_H

#include "experiments/harness/check/job.h"
#include "support/line.h"

#define FP4_MAX_LEADERBOARD_SHAPES 64

/* The note of a row that gave no output for the same reason as the last such row. */
#define FP4_REPEATED_ERROR "as above, on "

typedef struct fp4_leaderboard_tally {
    int64_t rows;
    fp4_error failure; /* the first; empty if there was none */
    fp4_line doubt;    /* the first call that was stopped for what a card would not notice */
} fp4_leaderboard_tally;

typedef struct fp4_outlook {
    fp4_problem problem;
    int shape_count; /* those that the leaderboard tests or times */
    fp4_shape shapes[FP4_MAX_LEADERBOARD_SHAPES];
    uint8_t was_run[FP4_MAX_LEADERBOARD_SHAPES];
    fp4_leaderboard_tally own, other; /* of the rows on those shapes, and on any others */
    fp4_line last_error;              /* what FP4_REPEATED_ERROR stands for */
} fp4_outlook;

/* Takes the leaderboards' names, such as "amd-mxfp4-mm", and the problems' own. */
fp4_status fp4_leaderboard_find(const char *name, fp4_problem *problem, fp4_error *error);

/* By the line "#!POPCORN leaderboard NAME" in a submission's file. */
fp4_status fp4_leaderboard_of_file(const char *path, fp4_problem *problem, fp4_error *error);

fp4_status fp4_outlook_start(fp4_outlook *outlook, fp4_problem problem, fp4_error *error);
void fp4_outlook_add(fp4_outlook *outlook, const fp4_outcome *outcome);
fp4_line fp4_outlook_describe(const fp4_outlook *outlook);

#endif

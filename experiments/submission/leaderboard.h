/* Whether a submission would pass its GPU MODE leaderboard, as far as its rows show. */
#ifndef FP4_EXPERIMENTS_SUBMISSION_LEADERBOARD_H
#define FP4_EXPERIMENTS_SUBMISSION_LEADERBOARD_H

#include "experiments/check/job.h"

#define FP4_MAX_LEADERBOARD_SHAPES 64

typedef struct fp4_tally {
    int64_t rows;
    fp4_error failure; /* the first; empty if there was none */
} fp4_tally;

typedef struct fp4_standing {
    fp4_problem problem;
    int shape_count; /* those that the leaderboard tests or times */
    fp4_shape shapes[FP4_MAX_LEADERBOARD_SHAPES];
    uint8_t was_run[FP4_MAX_LEADERBOARD_SHAPES];
    fp4_tally own, other; /* of the rows on those shapes, and on any others */
} fp4_standing;

/* Takes the leaderboards' names, such as "amd-mxfp4-mm", and the problems' own. */
fp4_status fp4_leaderboard_find(const char *name, fp4_problem *problem, fp4_error *error);

fp4_status fp4_standing_start(fp4_standing *standing, fp4_problem problem, fp4_error *error);
void fp4_standing_add(fp4_standing *standing, const fp4_outcome *outcome);
fp4_error fp4_standing_describe(const fp4_standing *standing);

#endif

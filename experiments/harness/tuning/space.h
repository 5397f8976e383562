/* The configurations that a search may try: those of a stage's entries that plan. */
#ifndef FP4_EXPERIMENTS_HARNESS_TUNING_SPACE_H
#define FP4_EXPERIMENTS_HARNESS_TUNING_SPACE_H

#include "experiments/harness/sweep/stage.h"

typedef struct fp4_candidate {
    fp4_config config; /* as its plan took it */
    int family;
    int distance; /* from its variant's preset */
    int order;    /* among the entries */
    int is_tried; /* it, or one with the same plan */
    double expected_clocks;
    uint64_t digest; /* of the plan: configurations that come to the same have the same */
} fp4_candidate;

/* The candidates of one variant, from the lowest expected time on. */
typedef struct fp4_family {
    const fp4_listed_variant *listing;
    int first, end;
    int preset; /* the candidate nearest to it */
} fp4_family;

/* Zeroed, it is empty. The same stage always gives the same space. */
typedef struct fp4_space {
    fp4_candidate *candidates;
    fp4_family *families;
    int count, family_count;
} fp4_space;

/* Free the space even if this fails. `job` is left with the last entry's row and plan. */
fp4_status fp4_space_create(fp4_space *space, const fp4_stage *stage, fp4_job *job,
                            fp4_error *error);
void fp4_space_free(fp4_space *space);

/* Marks a candidate and its equals. */
void fp4_space_mark_tried(fp4_space *space, int candidate);

/* In how many parameters two configurations differ. */
int fp4_config_distance(const fp4_config *a, const fp4_config *b);

#endif

/* Comparing two checkpoints layer by layer, whatever their conventions and shards. */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_DIFFERENCE_H
#define FP4_EXPERIMENTS_CHECKPOINT_DIFFERENCE_H

#include "experiments/checkpoint/losses.h"
#include "support/progress.h"

/* A tensor whose values could not be compared. */
typedef struct fp4_unmatched {
    const char *layer, *reason;
} fp4_unmatched;

typedef struct fp4_checkpoint_difference {
    int64_t equal;
    fp4_losses losses; /* of those that differ, ranked */
    fp4_unmatched *unmatched;
    int64_t unmatched_count;
} fp4_checkpoint_difference;

/* Whether `name` is a whole file or checkpoint with several tensors. A Q counts as one. */
int fp4_holds_several(const char *name);

/* A layer's codes pair with another's codes or weight. The options apply to the Qs of `got`. */
fp4_status fp4_checkpoints_compare(fp4_pool *pool, const char *expected, const char *got,
                                   const fp4_load_options *options, fp4_progress *progress,
                                   fp4_checkpoint_difference *result, fp4_error *error);

#endif

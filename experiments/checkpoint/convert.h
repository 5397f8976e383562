/* Quantizing a whole model into a checkpoint in compressed-tensors' convention, a tensor at a time.
 */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_CONVERT_H
#define FP4_EXPERIMENTS_CHECKPOINT_CONVERT_H

#include "experiments/checkpoint/losses.h"
#include "experiments/checkpoint/plan.h"
#include "support/progress.h"

typedef struct fp4_conversion {
    const char *from, *to; /* folders; the second is new or empty */
    fp4_recipe recipe;
    const fp4_patterns *include, *exclude;
    fp4_progress *progress; /* counts tensors; may be NULL */
} fp4_conversion;

typedef struct fp4_converted {
    fp4_model_plan plan;
    fp4_losses losses; /* ranked */
    int64_t bytes_before, bytes_after, shards;
} fp4_converted;

/* Whether `path` is a folder with a config.json. */
int fp4_is_model_folder(fp4_pool *pool, const char *path);

/* The files appear together once all are complete. The result lies in the pool. */
fp4_status fp4_model_quantize(fp4_pool *pool, const fp4_conversion *request, fp4_converted *result,
                              fp4_error *error);

#endif

/* Going through a layer expert by expert, on all threads. */
#ifndef FP4_REFERENCE_MOE_BATCHES_H
#define FP4_REFERENCE_MOE_BATCHES_H

#include "reference/estimate.h"
#include "reference/moe/parts.h"
#include "support/pool.h"

/* Some of the tokens of one expert. A pair is `token * top + slot`. */
typedef struct fp4_expert_batch {
    const fp4_moe *moe;
    int64_t expert, count;
    const int64_t *pairs;
    int threads;           /* that its products may use */
    fp4_linear first;      /* its rows of x times gate-up */
    fp4_linear second;     /* `hidden` times down */
    uint16_t *hidden;      /* [count, I], for the visitor to fill */
    fp4_estimate *outputs; /* room for those of either product */
    fp4_pool *scratch;     /* freed after the visit */
    struct fp4_token_locks *locks;
} fp4_expert_batch;

typedef fp4_status (*fp4_batch_visitor)(void *context, const fp4_expert_batch *batch,
                                        fp4_error *error);

/* Visits every pair whose id is not -1, in no fixed order. */
fp4_status fp4_for_each_batch(const fp4_moe *moe, int threads, fp4_batch_visitor visit,
                              void *context, fp4_error *error);

/* Batches that run at one time share tokens. Returns the token of a row, and holds its lock. */
int64_t fp4_batch_lock(const fp4_expert_batch *batch, int64_t row);
void fp4_batch_unlock(const fp4_expert_batch *batch, int64_t token);

#endif

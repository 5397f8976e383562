/* One tensor from several: the experts of a layer as a stack, and fused projections as one matrix.
 */
#ifndef FP4_EXPERIMENTS_TENSORS_JOIN_H
#define FP4_EXPERIMENTS_TENSORS_JOIN_H

#include "experiments/tensors/tensor.h"

typedef struct fp4_joining {
    const fp4_tensor *members; /* [matrices, joined] matrices, or vectors of floats */
    int64_t matrices;
    int joined;   /* along their first dimension */
    int is_stack; /* the result gains a first dimension, even of one matrix */
} fp4_joining;

/* A copy, in which each member keeps its tensor scale. */
fp4_status fp4_tensors_join(fp4_pool *pool, const fp4_joining *all, fp4_tensor *tensor,
                            fp4_error *error);

#endif

/* The plan of a wgmma kernel whose producer streams both operands through shared memory by TMA. */
#ifndef FP4_KERNELS_HOPPER_PLAN_PIPELINE_H
#define FP4_KERNELS_HOPPER_PLAN_PIPELINE_H

#include "kernels/hopper/plan/limits.h"

FP4_BEGIN_C

/* What a step asks for. Where it leaves a member zero, it does without that feature. */
typedef struct fp4_pipeline {
    int tokens, across; /* the tile: rows of A, and consumer warpgroups of 64 rows of weights */
    int along, split;   /* split-K: among warpgroups, and among the blocks of a cluster */
    int stages, early;  /* of a ring; those whose weights are fetched before A is ready */
    int overlap;
    int shares_sm;        /* a block tries to leave half of the shared memory to another */
    int multicast_blocks; /* that share their loads of A */
    int persistent, stream_k, lag;
    int prefetches_weights; /* all of them, into L2 */
    int folds_to_int8;
    int unranked; /* it gives no estimate, so `auto` passes it over */
} fp4_pipeline;

/* From "tokens", "across", "along", "split", "stages", "early", "alone" and "overlap". */
fp4_pipeline fp4_tiled_pipeline(fp4_choices *choices);

/* From "across", "stages", "early", "deal" and "overlap". */
fp4_pipeline fp4_persistent_pipeline(fp4_choices *choices);

fp4_status fp4_plan_pipeline(fp4_plan *plan, fp4_pipeline wish, fp4_error *error);

FP4_END_C
#endif

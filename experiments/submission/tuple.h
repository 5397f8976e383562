/* The tuple that a GPU MODE leaderboard gives to `custom_kernel`, as views of a call's buffers. */
#ifndef FP4_EXPERIMENTS_SUBMISSION_TUPLE_H
#define FP4_EXPERIMENTS_SUBMISSION_TUPLE_H

#include "kernels/problem.h"

#define FP4_MAX_VIEW_RANK 6
#define FP4_MAX_TUPLE_ITEMS 10

/* It covers its buffer exactly. Strides count elements. */
typedef struct fp4_view {
    const void *start;
    const char *type; /* PyTorch's name for it */
    int64_t bytes, rank;
    int64_t sizes[FP4_MAX_VIEW_RANK], strides[FP4_MAX_VIEW_RANK];
} fp4_view;

typedef struct fp4_tuple {
    int64_t count;
    fp4_view items[FP4_MAX_TUPLE_ITEMS];
    fp4_view output; /* where the result belongs; for NVFP4 also the last item */
} fp4_tuple;

/* For mxfp4-mm, args->prepared holds B in bf16. */
fp4_tuple fp4_tuple_of(const fp4_task *task, const fp4_args *args);

#endif

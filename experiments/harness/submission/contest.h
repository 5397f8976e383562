/* The tuple that a GPU MODE leaderboard gives to `custom_kernel`, as views of a call's buffers. */
#ifndef FP4_EXPERIMENTS_HARNESS_SUBMISSION_CONTEST_H
#define FP4_EXPERIMENTS_HARNESS_SUBMISSION_CONTEST_H

#include "kernels/runtime.h"

#define FP4_MAX_VIEW_RANK 6
#define FP4_MAX_TUPLE_ITEMS 10

/* It covers its buffer exactly. Strides count elements. */
typedef struct fp4_tuple_item {
    const void *start;
    const char *type; /* PyTorch's name for it */
    int64_t bytes, rank;
    int64_t sizes[FP4_MAX_VIEW_RANK], strides[FP4_MAX_VIEW_RANK];
} fp4_tuple_item;

typedef struct fp4_tuple {
    int64_t count;
    fp4_tuple_item items[FP4_MAX_TUPLE_ITEMS];
    fp4_tuple_item output; /* where the result belongs; for NVFP4 also the last item */
} fp4_tuple;

#define FP4_TORCH_CODES "float4_e2m1fn_x2"

/* [rows, cols] in C order, of elements of `size` bytes. */
static inline fp4_tuple_item fp4_tuple_matrix(const void *start, const char *type, int size,
                                              int64_t rows, int64_t cols) {
    return (fp4_tuple_item){start, type, rows * cols * size, 2, {rows, cols}, {cols, 1}};
}

/* How submissions for one problem are called. */
typedef struct fp4_contest {
    const char *leaderboard; /* such as "amd-mxfp4-mm" */
    fp4_tuple (*tuple)(const fp4_task *task, const fp4_args *args);

    /* Optional: a bit for each fp4_data that the tuple cannot carry, and the reason. */
    unsigned lacks_data;
    const char *lacks_why;

    /* Optional: makes, in args->prepared, an item that no buffer of the problem holds. */
    int64_t (*prepared_bytes)(const fp4_task *task);
    fp4_status (*prepare)(fp4_device *device, const fp4_task *task, const fp4_args *args,
                          fp4_error *error);
} fp4_contest;

#endif

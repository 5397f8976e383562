/* Tensors as strided views, and the dense memory that a kernel takes. */
#ifndef FP4_PYTHON_OPERATORS_VIEW_H
#define FP4_PYTHON_OPERATORS_VIEW_H

#include "python/operators/call.h"

typedef struct fp4_sizes {
    int rank;
    int64_t of[FP4_VIEW_RANK];
} fp4_sizes;

typedef struct fp4_view {
    const char *name;
    void *data;
    int32_t dtype;
    fp4_sizes sizes;
    int64_t strides[FP4_VIEW_RANK];
} fp4_view;

int64_t fp4_sizes_count(const fp4_sizes *sizes);
int64_t fp4_sizes_last(const fp4_sizes *sizes); /* 1 of a scalar */
int64_t fp4_sizes_rows(const fp4_sizes *sizes); /* the product of the others */
fp4_sizes fp4_sizes_with_last(fp4_sizes sizes, int64_t last);

enum { FP4_ANY_DTYPE = -1 };

/* An argument, which must be on the call's device and have `dtype`. uint8 stands in for any dtype
 * of one byte. */
fp4_status fp4_view_argument(fp4_call *call, int index, const char *name, int32_t dtype,
                             fp4_view *view, fp4_error *error);

/* These say what the view is, and what it must be. */
fp4_status fp4_view_refuse(const fp4_view *view, const char *wanted, fp4_error *error);
fp4_status fp4_view_expect(const fp4_view *view, const fp4_sizes *sizes, fp4_error *error);

/* Dimension i becomes the former order[i]. */
void fp4_view_permute(fp4_view *view, const int *order);

/* Whether the view is in C order, at a multiple of `alignment`. */
int fp4_view_is_dense(const fp4_view *view, int alignment);

/* Makes it so by a copy, unless it is. */
fp4_status fp4_view_make_dense(fp4_call *call, fp4_view *view, int alignment, fp4_error *error);
fp4_status fp4_view_copy(fp4_call *call, const fp4_view *to, const fp4_view *from,
                         fp4_error *error);

/* Each makes a dense tensor on the call's device: its next result, or one that ends with it. */
fp4_status fp4_view_new_result(fp4_call *call, fp4_sizes sizes, int32_t dtype, fp4_view *view,
                               fp4_error *error);
fp4_status fp4_view_new_scratch(fp4_call *call, fp4_sizes sizes, int32_t dtype, fp4_view *view,
                                fp4_error *error);

#endif

/* Either kind of dense product, and a kernel that can be called on one. */
#ifndef FP4_REFERENCE_DENSE_H
#define FP4_REFERENCE_DENSE_H

#include "reference/linear.h"

FP4_BEGIN_C

/* One of the two is NULL. */
typedef struct fp4_dense {
    const fp4_product *product;
    const fp4_linear *linear;
} fp4_dense;

typedef struct fp4_dense_shape {
    int64_t m, n, k;
    int sides; /* how many Bs there are */
    fp4_format format;
    fp4_dtype out_type;
} fp4_dense_shape;

fp4_dense_shape fp4_dense_shape_of(fp4_dense dense);
fp4_status fp4_dense_validate(fp4_dense dense, fp4_error *error);
fp4_status fp4_dense_gemm(fp4_dense dense, void *c, int threads, fp4_error *error);
fp4_status fp4_dense_expected_create(fp4_dense dense, int threads, fp4_expected **expected,
                                     fp4_error *error);

/* fp4_matrix_values of A, or of B[side] for `operand` = 1 + side. */
void fp4_dense_values(fp4_dense dense, int operand, int64_t row, int64_t first, int64_t count,
                      float *values);

/* What the tensor scales multiply a column's sums with B[side] by, and its bias or 0. */
double fp4_dense_factor(fp4_dense dense, int side, int64_t col);
float fp4_dense_bias(fp4_dense dense, int64_t col);

/* Runs a kernel on the operands, which are plain and in host memory, and writes C. From call to
 * call all of their values may change, the weights too, but never their sizes or types. */
typedef struct fp4_dense_kernel {
    fp4_status (*run)(void *context, fp4_dense operands, void *c, fp4_error *error);
    void *context;
} fp4_dense_kernel;

FP4_END_C
#endif

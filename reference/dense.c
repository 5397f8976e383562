#include "reference/dense.h"

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "reference/gemm.h"
#include "reference/linear_sums.h"

fp4_dense_shape fp4_dense_shape_of(fp4_dense dense) {
    const fp4_product *p = dense.product;
    const fp4_linear *l = dense.linear;
    if (p)
        return (fp4_dense_shape){p->a.rows,        p->b[0].rows, p->a.cols,
                                 p->gated ? 2 : 1, p->a.format,  p->out_type};
    return (fp4_dense_shape){l->a.rows, l->b.rows, l->a.cols, 1, l->b.format, l->out_type};
}

fp4_status fp4_dense_validate(fp4_dense dense, fp4_error *error) {
    if (!dense.product == !dense.linear)
        return fp4_fail(error, FP4_INVALID, "give either a product or a weight-only one");
    return dense.product ? fp4_product_validate(dense.product, error)
                         : fp4_linear_validate(dense.linear, error);
}

fp4_status fp4_dense_gemm(fp4_dense dense, void *c, int threads, fp4_error *error) {
    return dense.product ? fp4_gemm(dense.product, c, threads, error)
                         : fp4_linear_gemm(dense.linear, c, threads, error);
}

fp4_status fp4_dense_expected_create(fp4_dense dense, int threads, fp4_expected **expected,
                                     fp4_error *error) {
    return dense.product ? fp4_expected_create(dense.product, threads, expected, error)
                         : fp4_linear_expected_create(dense.linear, threads, expected, error);
}

void fp4_dense_values(fp4_dense dense, int operand, int64_t row, int64_t first, int64_t count,
                      float *values) {
    FP4_DEFAULT_FLOAT_MODE;
    if (dense.product)
        fp4_matrix_values(operand ? &dense.product->b[operand - 1] : &dense.product->a, row, first,
                          count, values);
    else if (operand)
        fp4_matrix_values(&dense.linear->b, row, first, count, values);
    else
        fp4_floats_values(&dense.linear->a, row * dense.linear->a.cols + first, count, values);
}

double fp4_dense_factor(fp4_dense dense, int side, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    return dense.product ? fp4_estimate_factor(&dense.product->a, &dense.product->b[side]).value
                         : fp4_linear_factor(dense.linear, col).value;
}

float fp4_dense_bias(fp4_dense dense, int64_t col) {
    return dense.linear ? fp4_linear_bias(dense.linear, col) : 0;
}

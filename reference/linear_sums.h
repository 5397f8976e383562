/* The outputs of a weight-only product before they are rounded, for problems that build on it. All
 * include the factor and the bias. */
#ifndef FP4_REFERENCE_LINEAR_SUMS_H
#define FP4_REFERENCE_LINEAR_SUMS_H

#include "reference/envelope.h"
#include "reference/linear.h"
#include "reference/patches.h"
#include "reference/ratio.h"

/* Sets `exact` and returns 0 if the output is finite. Otherwise returns its NaN or Inf. */
double fp4_linear_exact(const fp4_linear *linear, int64_t row, int64_t col, fp4_ratio *exact);

/* Every output in f64 with a proven error, row-major. NaN and Inf are right, with an error of 0. */
fp4_status fp4_linear_estimates(const fp4_linear *linear, fp4_estimate *estimates, int threads,
                                fp4_error *error);

/* Every output in f64, with the radius within which honest f32 kernels stay. */
fp4_status fp4_linear_radii(const fp4_linear *linear, fp4_estimate *radii, int threads,
                            fp4_error *error);

/* fp4_linear_gemm with one instruction set. */
fp4_status fp4_linear_gemm_with(const fp4_simd *simd, const fp4_linear *linear, void *c,
                                int threads, fp4_error *error);

/* What the tensor scales multiply a column's sums by. */
static inline fp4_estimate fp4_linear_factor(const fp4_linear *linear, int64_t col) {
    return fp4_estimate_factor(&(fp4_matrix){.tensor_scale = linear->a_scale},
                               &(fp4_matrix){.tensor_scale = fp4_linear_scale(linear, col)});
}

#endif

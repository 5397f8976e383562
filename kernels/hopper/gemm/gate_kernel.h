/* The gate as a kernel of its own, for variants that leave both products in f32. */
#ifndef FP4_KERNELS_HOPPER_GEMM_GATE_KERNEL_H
#define FP4_KERNELS_HOPPER_GEMM_GATE_KERNEL_H

#include "kernels/variant.h"

FP4_BEGIN_C

/* Each row of C has its sums `row_floats` after the row before, and those of the second product
 * `product_floats` after the first's. */
fp4_status fp4_launch_gate(const fp4_plan *plan, const fp4_args *args, const float *sums,
                           int64_t row_floats, int64_t product_floats, fp4_error *error);

FP4_END_C
#endif

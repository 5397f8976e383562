/* The outputs that a kernel may give when it sums in f32, in any order. */
#ifndef FP4_REFERENCE_BOUND_H
#define FP4_REFERENCE_BOUND_H

#include <math.h>

#include "fp4lab/reference/matrix.h"

FP4_BEGIN_C

/* Both ends are allowed, and are values of the output type. A NaN output has NaN for both. */
typedef struct fp4_interval {
    float low, high;
} fp4_interval;

static inline int fp4_interval_holds(fp4_interval bound, float value) {
    return isnan(bound.low) ? isnan(value) : value >= bound.low && value <= bound.high;
}

/* One interval for each output, row-major. It holds the exact output. */
fp4_status fp4_gemm_bounds(const fp4_product *product, fp4_interval *bounds, int threads,
                           fp4_error *error);

FP4_END_C
#endif

/* Values in f64 with a proven error, which settle all but the roundings that are close calls. */
#ifndef FP4_REFERENCE_ESTIMATE_H
#define FP4_REFERENCE_ESTIMATE_H

#include <math.h>

#include "reference/matrix.h"

/* The true value is within `error` of `value`. With an error of 0 it has its sign too. */
typedef struct fp4_estimate {
    double value, error;
} fp4_estimate;

/* The tensor scale if it acts in this direction, else 1. */
static inline float fp4_scale_that(fp4_scaling direction, const fp4_matrix *matrix) {
    return matrix->tensor_scale.scaling == direction ? matrix->tensor_scale.value : 1;
}

/* Of both operands. Exact, since each has 24 bits. */
static inline double fp4_scales_that(fp4_scaling direction, const fp4_matrix *a,
                                     const fp4_matrix *b) {
    return (double)fp4_scale_that(direction, a) * fp4_scale_that(direction, b);
}

/* What the tensor scales multiply a sum by. Its error is 0 just if it is a power of two or 0, and
 * otherwise also covers rounding a product with it. */
static inline fp4_estimate fp4_estimate_factor(const fp4_matrix *a, const fp4_matrix *b) {
    double above = fp4_scales_that(FP4_MULTIPLIES, a, b),
           below = fp4_scales_that(FP4_DIVIDES, a, b);
    int ignored = 0;
    int is_exact = fabs(frexp(above, &ignored)) == fabs(frexp(below, &ignored));
    return (fp4_estimate){above / below, is_exact ? 0 : fabs(above / below) * 0x1p-50};
}

static inline double fp4_silu(double x) {
    return x / (1 + exp(-x));
}

/* silu(x) y. Where it underflows in f64 it does so in f32 too, since |y| < 2^620. */
static inline fp4_estimate fp4_estimate_gate(fp4_estimate x, fp4_estimate y) {
    double value = fp4_silu(x.value) * y.value;
    if (isnan(x.value) || isnan(y.value))
        return (fp4_estimate){NAN, 0};
    if ((x.value == 0 && x.error == 0) || (y.value == 0 && y.error == 0))
        return (fp4_estimate){0, 0};
    /* A relative change in x changes silu at most 1.3 times as much above 0, and 1 + |x| times
     * below. 2^-48 leaves the C library's exp a dozen ulps. */
    double gain = x.value > 0 ? 2 : 2 + (x.value > -800 ? -x.value : 800);
    double relative = 0x1p-48;
    if (x.error != 0 || y.error != 0)
        relative += 2 * (gain * x.error / fabs(x.value) + y.error / fabs(y.value));
    if (!(relative < 0x1p-8))
        return (fp4_estimate){0, INFINITY};
    return (fp4_estimate){value, isinf(value) ? 0 : fabs(value) * relative};
}

#endif

/* Rounding both ends of an interval. Fixed counts and integer selects let the compiler vectorise.
 */
#ifndef FP4_REFERENCE_SIMD_SETTLE_LOOP_H
#define FP4_REFERENCE_SIMD_SETTLE_LOOP_H

#include <math.h>

#include "reference/simd/vectors.h"

INLINE int settle_as(fp4_encoding to, const double *restrict values, const double *restrict errors,
                     int64_t count, uint32_t *restrict bits) {
    int64_t unsettled = 0;
    for (int64_t i = 0; i < (count & -FP4_LANES); i++) {
        double magnitude = fabs(values[i]), least = magnitude - errors[i];
        int64_t below = fp4_round_magnitude(to, least);
        int64_t above = fp4_round_magnitude(to, magnitude + errors[i]);
        int64_t doubt = (below ^ above) | (fp4_double_bits(least) < 0 ? 1 : 0);
        int64_t result = below | (fp4_double_bits(values[i]) < 0 ? to.sign : 0);
        int64_t is_nan = fp4_double_bits(magnitude) > fp4_double_bits(INFINITY) ? -1 : 0;
        doubt &= ~is_nan;
        result = (result & ~is_nan) | (to.nan & is_nan);
        bits[i] = (uint32_t)(doubt ? FP4_UNSETTLED : result);
        unsettled |= doubt;
    }
    return unsettled != 0;
}

static TARGET int settle(fp4_dtype type, const double *values, const double *errors, int64_t count,
                         uint32_t *bits) {
    if (type == FP4_BF16)
        return settle_as(fp4_dtype_encoding(FP4_BF16), values, errors, count, bits);
    if (type == FP4_F16)
        return settle_as(fp4_dtype_encoding(FP4_F16), values, errors, count, bits);
    return settle_as(fp4_dtype_encoding(FP4_F32), values, errors, count, bits);
}

#endif

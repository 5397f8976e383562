/* The parts of a tensor core's step that its definition and its vector form share. */
#ifndef FP4_REFERENCE_TENSOR_STEP_H
#define FP4_REFERENCE_TENSOR_STEP_H

#include "reference/rounding.h"

#define FP4_LEAST_STEP_EXPONENT (-133)

/* A subnormal counts with `least`, the least normal exponent of its type. */
static inline int fp4_operand_exponent(float value, int least) {
    int exponent = (int)(fp4_float_bits(value) >> 23 & 0xFF) - 127;
    return exponent > least ? exponent : least;
}

static inline int fp4_sum_exponent(float sum) {
    return sum == 0 ? FP4_LEAST_STEP_EXPONENT : fp4_operand_exponent(sum, -126);
}

/* Toward zero, except that 2^128 and over give Inf. */
static inline float fp4_truncate_to_f32(double value) {
    int64_t bits = fp4_double_bits(value);
    if ((bits & INT64_MAX) < fp4_double_bits(0x1p-126))
        return (float)(int32_t)(value * 0x1p149) * 0x1p-149F;
    return (float)fp4_bits_double(bits & -(INT64_C(1) << 29));
}

#endif

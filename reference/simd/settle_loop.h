/* Rounding both ends of an interval. */
#ifndef FP4_REFERENCE_SIMD_SETTLE_LOOP_H
#define FP4_REFERENCE_SIMD_SETTLE_LOOP_H

#include <math.h>

#include "reference/simd/vectors.h"

typedef int64_t i64s __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64s __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t half_i32s __attribute__((vector_size(VECTOR_BYTES / 2)));

INLINE i64s choose(i64s where, i64s there, int64_t elsewhere) {
    return (there & where) | (elsewhere & ~where);
}

/* fp4_round_magnitude of each lane. */
INLINE i64s round_magnitudes(fp4_encoding to, f64s x) {
    double top = fp4_decode_magnitude(to, to.top), normal = fp4_power_of_two(to.least_exponent);
    x = (f64s)choose((i64s)(x < top), (i64s)x, fp4_double_bits(top));
    i64s binade =
        choose((i64s)(x > normal), (i64s)x & fp4_double_bits(INFINITY), fp4_double_bits(normal));
    f64s shifter = (f64s)binade * fp4_power_of_two(52 - to.fraction_bits);
    u64s steps = (u64s)(x + shifter) - (u64s)shifter;
    return (i64s)(((u64s)(binade - fp4_double_bits(normal)) >> (52 - to.fraction_bits)) + steps);
}

INLINE int settle_as(fp4_encoding to, const double *values, const double *errors, int64_t count,
                     uint32_t *bits) {
    i64s any_doubt = {0};
    for (int64_t i = 0; i < count; i += LANES / 2) {
        f64s value, error;
        memcpy(&value, values + i, sizeof value);
        memcpy(&error, errors + i, sizeof error);
        f64s magnitude = (f64s)((i64s)value & INT64_MAX);
        i64s below = round_magnitudes(to, magnitude - error);
        i64s above = round_magnitudes(to, magnitude + error);
        /* Comparing the two as doubles needs no 64-bit integer compare, which SSE2 lacks. */
        i64s differ = (i64s)((f64s)((below ^ above) | fp4_double_bits(1)) != 1);
        i64s doubt = differ | (i64s)(magnitude < error);
        i64s sign = (i64s)((u64s)value >> 63 << __builtin_ctz(to.sign));
        i64s result = choose((i64s)(magnitude >= 0), below | sign | doubt, to.nan);
        half_i32s narrow = __builtin_convertvector(result, half_i32s);
        memcpy(bits + i, &narrow, sizeof narrow);
        any_doubt |= doubt;
    }
    int64_t unsettled = 0;
    for (int lane = 0; lane < LANES / 2; lane++)
        unsettled |= any_doubt[lane];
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

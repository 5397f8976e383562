/* Interval arithmetic for the outputs that f32 sums can give. */
#ifndef FP4_REFERENCE_RANGES_H
#define FP4_REFERENCE_RANGES_H

#include "reference/estimate.h"
#include "reference/rounding.h"
#include "support/sizes.h"

#define FP4_SILU_LOWEST_AT (-1.2784645427610738)

typedef struct fp4_range {
    double low, high;
} fp4_range;

static inline double fp4_lowest_bit(double magnitude) {
    int64_t bits = fp4_double_bits(magnitude), significand = bits | INT64_C(1) << 52;
    return fp4_power_of_two((bits >> 52) - 1023 - 52 + __builtin_ctzll((uint64_t)significand));
}

/* The largest power of two that divides `step` and every finite value. */
static inline double fp4_common_step(const double *values, int64_t count, double step) {
    for (int64_t i = 0; i < count; i++) {
        double lowest =
            values[i] != 0 && isfinite(values[i]) ? fp4_lowest_bit(fabs(values[i])) : step;
        step = lowest < step ? lowest : step;
    }
    return step;
}

/* Whether f32 adds up, in any order, multiples of `step` whose magnitudes come to `mass`. */
static inline int fp4_f32_is_exact(double mass, double step) {
    return step >= 0x1p-126 && mass < 0x1p24 * step && mass < 0x1p127;
}

/* The most by which f32 additions in any order, rounded or truncated, can miss a sum of K such. */
static inline double fp4_f32_error(int64_t k, double mass, double step) {
    return fp4_f32_is_exact(mass, step) ? 0 : (double)k * 0x1p-23 * mass;
}

static inline fp4_range fp4_ordered(double a, double b) {
    return a <= b ? (fp4_range){a, b} : (fp4_range){b, a};
}

static inline fp4_range fp4_silu_range(fp4_range x) {
    fp4_range silu = fp4_ordered(fp4_silu(x.low), fp4_silu(x.high));
    if (x.low <= FP4_SILU_LOWEST_AT && FP4_SILU_LOWEST_AT <= x.high)
        silu.low = fp4_silu(FP4_SILU_LOWEST_AT);
    return silu;
}

static inline fp4_range fp4_gate_range(fp4_range x, fp4_range y) {
    if (isnan(x.low) || isnan(y.low))
        return (fp4_range){NAN, NAN};
    fp4_range silu = fp4_silu_range(x);
    fp4_range left = fp4_ordered(silu.low * y.low, silu.low * y.high);
    fp4_range right = fp4_ordered(silu.high * y.low, silu.high * y.high);
    return (fp4_range){fmin(left.low, right.low), fmax(left.high, right.high)};
}

/* Rounds, then moves by `ulps` along the type's values, which end at Inf. */
static inline float fp4_round_and_move(fp4_dtype type, double value, int ulps) {
    if (isnan(value))
        return NAN;
    fp4_encoding to = fp4_dtype_encoding(type);
    int64_t magnitude = fp4_round_magnitude(to, value);
    int64_t place = (value < 0 ? -magnitude : magnitude) + ulps;
    magnitude = fp4_min(place < 0 ? -place : place, to.top);
    return fp4_dtype_value(type, (uint32_t)magnitude | (place < 0 ? to.sign : 0));
}

#endif

/* A layer's steps beyond its products, on values with a proven error. */
#ifndef FP4_REFERENCE_MOE_ESTIMATES_H
#define FP4_REFERENCE_MOE_ESTIMATES_H

#include "reference/estimate.h"
#include "reference/moe/parts.h"
#include "reference/rounding.h"
#include "reference/simd.h"

static inline fp4_estimate fp4_estimate_clamp(fp4_estimate x, double low, double high) {
    if (x.value - 2 * x.error > high)
        return (fp4_estimate){high, 0};
    if (x.value + 2 * x.error < low)
        return (fp4_estimate){low, 0};
    return (fp4_estimate){x.value > high ? high : (x.value < low ? low : x.value), x.error};
}

/* `value` comes of x by a few roundings and a slope of at most `gain`. */
static inline fp4_estimate fp4_estimate_derived(double value, fp4_estimate x, double gain) {
    return (fp4_estimate){value, isfinite(value) ? gain * x.error + fabs(value) * 0x1p-51 : 0};
}

static inline fp4_estimate fp4_estimate_activation(const fp4_moe *moe, fp4_estimate gate,
                                                   fp4_estimate up) {
    if (moe->activation == FP4_RELU2) {
        up = fp4_estimate_clamp(up, 0, INFINITY);
        return fp4_estimate_derived(up.value * up.value, up, 3 * fabs(up.value) + 2 * up.error);
    }
    gate = fp4_estimate_clamp(gate, -INFINITY, fp4_moe_limit(moe));
    up = fp4_estimate_clamp(up, -fp4_moe_limit(moe), fp4_moe_limit(moe));
    if (moe->activation == FP4_GPT_OSS) {
        gate = fp4_estimate_derived(gate.value * FP4_GPT_OSS_ALPHA, gate, 2);
        up = fp4_estimate_derived((up.value + 1) / FP4_GPT_OSS_ALPHA, up, 1);
    }
    if (isinf(gate.value) || isinf(up.value))
        return (fp4_estimate){0, INFINITY};
    return fp4_estimate_gate(gate, up);
}

/* The bits that everything within the error rounds to, or else FP4_UNSETTLED. */
static inline uint32_t fp4_estimate_settle(fp4_dtype type, fp4_estimate x) {
    fp4_encoding to = fp4_dtype_encoding(type);
    if (!isfinite(x.value) || x.error == 0)
        return fp4_encode(to, x.value);
    double error = x.error + fabs(x.value) * 0x1p-52;
    uint32_t bits = fp4_encode(to, x.value - error);
    return bits == fp4_encode(to, x.value + error) && !isnan(error) ? bits : FP4_UNSETTLED;
}

/* The error grows by what the two roundings lose, so that a sum that is exact is known to be. */
static inline void fp4_estimate_add(fp4_estimate *sum, double weight, fp4_estimate term) {
    double product = weight * term.value, total = sum->value + product, added = total - sum->value;
    double lost = fabs(fma(weight, term.value, -product)) +
                  fabs((sum->value - (total - added)) + (product - added));
    *sum = (fp4_estimate){total, sum->error + 2 * (fabs(weight) * term.error + lost)};
}

#endif

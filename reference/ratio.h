/* Exact values with tensor scales that divide, and rounding them once. */
#ifndef FP4_REFERENCE_RATIO_H
#define FP4_REFERENCE_RATIO_H

#include "reference/estimate.h"
#include "reference/rounding.h"
#include "reference/wide.h"

/* numerator / (divisors[0] * divisors[1]) */
typedef struct fp4_ratio {
    fp4_wide numerator;
    float divisors[2];
} fp4_ratio;

fp4_estimate fp4_ratio_estimate(const fp4_ratio *x);

/* The bits of x, or with a `y`, of silu(x) y. */
uint32_t fp4_ratio_round(fp4_encoding to, const fp4_ratio *x, const fp4_ratio *y);

#endif

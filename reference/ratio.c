/* An f64 estimate of the result leaves at most two candidates, and an exact comparison with their
 * midpoint picks one. */
#include "reference/ratio.h"

static double denominator(const fp4_ratio *x) {
    return (double)x->divisors[0] * x->divisors[1];
}

fp4_estimate fp4_ratio_estimate(const fp4_ratio *x) {
    if (x->numerator.sign == 0)
        return (fp4_estimate){0, 0};
    double value = fp4_wide_estimate(&x->numerator) / denominator(x);
    return (fp4_estimate){value, fabs(value) * 0x1p-49};
}

/* The sign of |x| - midpoint, or with a `y`, of |silu(x) y| - midpoint. The second is the sign of
 * (|x y| - midpoint) - midpoint e^-x, which is never 0, since e^-x is irrational. */
static int side_of(double midpoint, const fp4_ratio *x, const fp4_ratio *y) {
    fp4_wide excess = x->numerator, bar;
    fp4_wide_set_double(&bar, midpoint);
    fp4_wide_scale(&bar, fabs(denominator(x)));
    if (y) {
        fp4_wide_multiply(&excess, &y->numerator);
        fp4_wide_scale(&bar, fabs(denominator(y)));
    }
    excess.sign *= excess.sign;
    fp4_wide_subtract(&excess, &bar);
    if (!y)
        return excess.sign;
    if (excess.sign <= 0)
        return -1;
    if (fp4_ratio_estimate(x).value >
        2048) /* e^-x is under the last bit that the excess can have */
        return 1;
    fp4_wide decay = x->numerator;
    fp4_wide_divide(&decay, -x->divisors[0]);
    fp4_wide_divide(&decay, x->divisors[1]);
    fp4_wide_exp(&decay);
    fp4_wide_multiply(&bar, &decay);
    fp4_wide_subtract(&excess, &bar);
    return excess.sign;
}

uint32_t fp4_ratio_round(fp4_encoding to, const fp4_ratio *x, const fp4_ratio *y) {
    fp4_estimate near = fp4_ratio_estimate(x);
    if (y)
        near = fp4_estimate_gate(near, fp4_ratio_estimate(y));
    uint32_t sign = signbit(near.value) ? to.sign : 0;
    uint32_t below = fp4_encode(to, fabs(near.value) - near.error);
    uint32_t above = fp4_encode(to, fabs(near.value) + near.error);
    if (below == above)
        return sign | below;
    double midpoint = (fp4_decode_magnitude(to, below) + fp4_decode_magnitude(to, above)) / 2;
    int side = side_of(midpoint, x, y);
    if (side == 0)
        return sign | fp4_encode(to, midpoint);
    return sign | (side < 0 ? below : above);
}

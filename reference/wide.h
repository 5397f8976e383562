/* Binary floating point of about 2000 bits. Sums and products of block sums and tensor scales fit,
 * so they are exact; anything longer is cut off. */
#ifndef FP4_REFERENCE_WIDE_H
#define FP4_REFERENCE_WIDE_H

#include <stdint.h>

#define FP4_WIDE_LIMBS 64

/* sign * (limbs[0] + limbs[1] 2^32 + ...) * 2^(32 place). The first and last limbs are not 0. */
typedef struct fp4_wide {
    int sign; /* -1, 0 or 1 */
    int count, place;
    uint32_t limbs[FP4_WIDE_LIMBS];
} fp4_wide;

void fp4_wide_set(fp4_wide *result, int64_t integer, int exponent); /* integer * 2^exponent */
void fp4_wide_set_double(fp4_wide *result, double finite);
/* The sum of bins[i] * 2^(exponent + i * spacing). */
void fp4_wide_set_bins(fp4_wide *result, const int64_t *bins, int count, int exponent, int spacing);
double fp4_wide_estimate(const fp4_wide *x); /* within 2^-51 of x, relatively */

/* Each changes `x`. The other operand may be `x` too. */
void fp4_wide_add(fp4_wide *x, const fp4_wide *y);
void fp4_wide_subtract(fp4_wide *x, const fp4_wide *y);
void fp4_wide_multiply(fp4_wide *x, const fp4_wide *y);
void fp4_wide_scale(fp4_wide *x, double factor);
void fp4_wide_divide(fp4_wide *x, float divisor);
void fp4_wide_exp(fp4_wide *x); /* good to 1900 bits for |x| up to 2^12 */

#endif

#include "reference/wide.h"

#include <math.h>
#include <string.h>

#include "support/sizes.h"

enum { WORK_LIMBS = 2 * FP4_WIDE_LIMBS };

static void assign(fp4_wide *x, int sign, const uint32_t *limbs, int count, int place) {
    while (count > 0 && limbs[count - 1] == 0)
        count--;
    int first = count > FP4_WIDE_LIMBS ? count - FP4_WIDE_LIMBS : 0;
    while (first < count && limbs[first] == 0)
        first++;
    x->count = count - first;
    x->sign = x->count ? sign : 0;
    x->place = x->count ? place + first : 0;
    memcpy(x->limbs, limbs + first, (size_t)x->count * sizeof *limbs);
}

void fp4_wide_set(fp4_wide *result, int64_t integer, int exponent) {
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    int shift = (int)((unsigned)exponent % 32);
    uint64_t upper = magnitude >> (32 - shift);
    uint32_t limbs[3] = {(uint32_t)(magnitude << shift), (uint32_t)upper, (uint32_t)(upper >> 32)};
    assign(result, integer < 0 ? -1 : 1, limbs, 3, (exponent - shift) / 32);
}

void fp4_wide_set_double(fp4_wide *result, double finite) {
    int exponent = 0;
    double fraction = frexp(finite, &exponent);
    fp4_wide_set(result, (int64_t)(fraction * 0x1p53), exponent - 53);
}

void fp4_wide_set_bins(fp4_wide *result, const int64_t *bins, int count, int exponent,
                       int spacing) {
    fp4_wide_set(result, 0, 0);
    for (int i = 0; i < count; i++) {
        if (bins[i] != 0) {
            fp4_wide term;
            fp4_wide_set(&term, bins[i], exponent + spacing * i);
            fp4_wide_add(result, &term);
        }
    }
}

static uint32_t limb_at(const fp4_wide *x, int place) {
    return place >= x->place && place < x->place + x->count ? x->limbs[place - x->place] : 0;
}

double fp4_wide_estimate(const fp4_wide *x) {
    int top = x->place + x->count;
    double leading =
        limb_at(x, top - 1) * 0x1p64 + limb_at(x, top - 2) * 0x1p32 + limb_at(x, top - 3);
    return ldexp(x->sign * leading, 32 * (top - 3));
}

/* x + y_sign |y|, in two's complement. */
static void add_signed(fp4_wide *x, int y_sign, const fp4_wide *y) {
    if (y_sign == 0)
        return;
    const fp4_wide *placed = x->sign ? x : y;
    int top = (int)fp4_max(placed->place + placed->count, y->place + y->count) + 1;
    int place = (int)fp4_max(fp4_min(placed->place, y->place), top - WORK_LIMBS);
    int count = top - place;
    uint32_t limbs[WORK_LIMBS];
    int64_t carry = 0;
    for (int i = 0; i < count; i++) {
        carry += x->sign * (int64_t)limb_at(x, place + i) + y_sign * (int64_t)limb_at(y, place + i);
        limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    uint64_t negation = 1;
    for (int i = 0; carry < 0 && i < count; i++) {
        negation += (uint32_t)~limbs[i];
        limbs[i] = (uint32_t)negation;
        negation >>= 32;
    }
    assign(x, carry < 0 ? -1 : 1, limbs, count, place);
}

void fp4_wide_add(fp4_wide *x, const fp4_wide *y) {
    add_signed(x, y->sign, y);
}

void fp4_wide_subtract(fp4_wide *x, const fp4_wide *y) {
    add_signed(x, -y->sign, y);
}

void fp4_wide_multiply(fp4_wide *x, const fp4_wide *y) {
    uint32_t limbs[WORK_LIMBS] = {0};
    for (int i = 0; i < x->count; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < y->count; j++) {
            carry += (uint64_t)x->limbs[i] * y->limbs[j] + limbs[i + j];
            limbs[i + j] = (uint32_t)carry;
            carry >>= 32;
        }
        limbs[i + y->count] = (uint32_t)carry;
    }
    assign(x, x->sign * y->sign, limbs, x->count + y->count, x->place + y->place);
}

void fp4_wide_scale(fp4_wide *x, double factor) {
    fp4_wide wide;
    fp4_wide_set_double(&wide, factor);
    fp4_wide_multiply(x, &wide);
}

void fp4_wide_divide(fp4_wide *x, float divisor) {
    int exponent = 0;
    uint64_t significand = (uint64_t)(frexpf(fabsf(divisor), &exponent) * 0x1p24F), remainder = 0;
    uint32_t limbs[FP4_WIDE_LIMBS + 1];
    int place = x->place + x->count - (FP4_WIDE_LIMBS + 1);
    for (int i = FP4_WIDE_LIMBS; i >= 0; i--) {
        remainder = remainder << 32 | limb_at(x, place + i);
        limbs[i] = (uint32_t)(remainder / significand);
        remainder %= significand;
    }
    assign(x, divisor < 0 ? -x->sign : x->sign, limbs, FP4_WIDE_LIMBS + 1, place);
    fp4_wide_scale(x, ldexp(1, 24 - exponent));
}

/* e^x = (e^(x / 2^48))^(2^48). Each term of the series is then 36 bits under the one before. */
void fp4_wide_exp(fp4_wide *x) {
    enum { HALVINGS = 48, TERMS = 56 };
    fp4_wide small = *x, one;
    fp4_wide_scale(&small, ldexp(1, -HALVINGS));
    fp4_wide_set(&one, 1, 0);
    *x = one;
    for (int n = TERMS; n > 0; n--) {
        fp4_wide_multiply(x, &small);
        fp4_wide_divide(x, (float)n);
        fp4_wide_add(x, &one);
    }
    for (int i = 0; i < HALVINGS; i++)
        fp4_wide_multiply(x, x);
}

/* The one routine that rounds to a binary format, and the bit casts that it rests on. */
#ifndef FP4_REFERENCE_ROUNDING_H
#define FP4_REFERENCE_ROUNDING_H

#include <stdint.h>
#include <string.h>

#include "reference/formats.h"

static inline uint32_t fp4_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float fp4_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline int64_t fp4_double_bits(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double fp4_bits_double(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* +0 equals -0, and NaN equals only NaN. */
static inline int fp4_same_value(double a, double b) {
    return a == b || (a != a && b != b);
}

/* For the exponents of normal doubles. */
static inline double fp4_power_of_two(int64_t exponent) {
    return fp4_bits_double((exponent + 1023) << 52);
}

/* A sign-magnitude format with subnormals. Its magnitudes, read as integers, count up from 0. */
typedef struct fp4_encoding {
    int fraction_bits;
    int least_exponent; /* of a normal number */
    uint32_t top;       /* the magnitude that overflow gives */
    uint32_t nan;       /* what NaN gives */
    uint32_t sign;
} fp4_encoding;

#define FP4_E2M1_ENCODING ((fp4_encoding){1, 0, 7, 0, 8})
#define FP4_E4M3_ENCODING ((fp4_encoding){3, -6, 0x7F, 0x7F, 0x80})

/* Of bf16, f16 or f32. */
static inline fp4_encoding fp4_dtype_encoding(fp4_dtype type) {
    if (type == FP4_BF16)
        return (fp4_encoding){7, -126, 0x7F80, 0x7FC0, 0x8000};
    if (type == FP4_F16)
        return (fp4_encoding){10, -14, 0x7C00, 0x7E00, 0x8000};
    return (fp4_encoding){23, -126, 0x7F800000, 0x7FC00000, 0x80000000};
}

/* Adding a power of two whose last place is the format's step makes the adder round, and leaves the
 * count of steps in the low bits.  */
static inline int64_t fp4_round_magnitude(fp4_encoding to, double magnitude) {
    int64_t beyond = fp4_double_bits(0x1p200), bits = fp4_double_bits(magnitude) & INT64_MAX;
    bits = bits < beyond ? bits : beyond;
    int64_t exponent = (int64_t)((uint64_t)bits >> 52) - 1023;
    exponent = exponent > to.least_exponent ? exponent : to.least_exponent;
    double shifter = fp4_power_of_two(exponent - to.fraction_bits + 52);
    int64_t steps = fp4_double_bits(fp4_bits_double(bits) + shifter) - fp4_double_bits(shifter);
    int64_t rounded = ((exponent - to.least_exponent) << (int64_t)to.fraction_bits) + steps;
    return rounded < to.top ? rounded : to.top;
}

static inline uint32_t fp4_encode(fp4_encoding to, double value) {
    if (value != value)
        return to.nan;
    return (uint32_t)fp4_round_magnitude(to, value) | (fp4_double_bits(value) < 0 ? to.sign : 0);
}

/* Continues the format's steps past its largest number: `top` gives the value that it stands in
 * for, such as 2^16 in f16. */
static inline double fp4_decode_magnitude(fp4_encoding from, uint32_t magnitude) {
    uint32_t field = magnitude >> from.fraction_bits, binades = field ? field - 1 : 0;
    return (magnitude - (binades << from.fraction_bits)) *
           fp4_power_of_two((int64_t)binades + from.least_exponent - from.fraction_bits);
}

/* Element `index` of an array of bf16, f16 or f32, as its bits. */
static inline uint32_t fp4_load_bits(fp4_dtype type, const void *array, int64_t index) {
    uint32_t wide;
    uint16_t narrow;
    if (type == FP4_F32) {
        memcpy(&wide, (const char *)array + index * 4, sizeof wide);
        return wide;
    }
    memcpy(&narrow, (const char *)array + index * 2, sizeof narrow);
    return narrow;
}

static inline void fp4_store_bits(fp4_dtype type, void *array, int64_t index, uint32_t bits) {
    uint16_t narrow = (uint16_t)bits;
    if (type == FP4_F32)
        memcpy((char *)array + index * 4, &bits, sizeof bits);
    else
        memcpy((char *)array + index * 2, &narrow, sizeof narrow);
}

#endif

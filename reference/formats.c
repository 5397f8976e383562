#include "reference/formats.h"

#include <math.h>

#include "reference/float_mode.h"
#include "reference/rounding.h"

int fp4_block_size(fp4_format format) {
    return format == FP4_MXFP4 ? 32 : 16;
}

const char *fp4_format_name(fp4_format format) {
    return format == FP4_MXFP4 ? "mxfp4" : "nvfp4";
}

int fp4_dtype_size(fp4_dtype type) {
    if (type == FP4_F64)
        return 8;
    return type == FP4_F32 ? 4 : 2;
}

const char *fp4_dtype_name(fp4_dtype type) {
    static const char *const names[] = {"bf16", "f16", "f32", "f64"};
    return (unsigned)type <= FP4_F64 ? names[type] : "unknown";
}

static float decode_finite(fp4_encoding from, uint32_t bits) {
    float magnitude = (float)fp4_decode_magnitude(from, bits & (from.sign - 1));
    return fp4_bits_float(fp4_float_bits(magnitude) | (uint32_t)((bits & from.sign) != 0) << 31);
}

static uint32_t encode(fp4_encoding to, float value) {
    FP4_DEFAULT_FLOAT_MODE;
    volatile uint32_t bits = fp4_encode(to, fp4_pinned(value));
    return bits;
}

float fp4_e2m1_value(uint8_t code) {
    return decode_finite(FP4_E2M1_ENCODING, code);
}

uint8_t fp4_e2m1_round(float value) {
    return (uint8_t)encode(FP4_E2M1_ENCODING, value);
}

float fp4_e8m0_value(uint8_t byte) {
    return byte == 255 ? NAN : fp4_bits_float(byte ? (uint32_t)byte << 23 : 1U << 22);
}

float fp4_e4m3_value(uint8_t byte) {
    return (byte & 0x7F) == 0x7F ? NAN : decode_finite(FP4_E4M3_ENCODING, byte);
}

uint8_t fp4_e4m3_round(float value) {
    return (uint8_t)encode(FP4_E4M3_ENCODING, value);
}

float fp4_scale_value(fp4_format format, uint8_t byte) {
    return format == FP4_MXFP4 ? fp4_e8m0_value(byte) : fp4_e4m3_value(byte);
}

float fp4_bf16_value(uint16_t bits) {
    return fp4_bits_float((uint32_t)bits << 16);
}

uint16_t fp4_bf16_round(float value) {
    return (uint16_t)encode(fp4_dtype_encoding(FP4_BF16), value);
}

float fp4_f16_value(uint16_t bits) {
    fp4_encoding f16 = fp4_dtype_encoding(FP4_F16);
    uint32_t magnitude = bits & (f16.sign - 1);
    if (magnitude < f16.top)
        return decode_finite(f16, bits);
    return copysignf(magnitude == f16.top ? INFINITY : NAN, bits & f16.sign ? -1.0F : 1.0F);
}

uint16_t fp4_f16_round(float value) {
    return (uint16_t)encode(fp4_dtype_encoding(FP4_F16), value);
}

float fp4_dtype_value(fp4_dtype type, uint32_t bits) {
    if (type == FP4_F32)
        return fp4_bits_float(bits);
    return type == FP4_BF16 ? fp4_bf16_value((uint16_t)bits) : fp4_f16_value((uint16_t)bits);
}

float fp4_load(fp4_dtype type, const void *array, int64_t index) {
    if (type != FP4_F64)
        return fp4_dtype_value(type, fp4_load_bits(type, array, index));
    FP4_DEFAULT_FLOAT_MODE;
    double wide;
    memcpy(&wide, (const char *)array + index * 8, sizeof wide);
    return fp4_pinned((float)wide);
}

void fp4_store(fp4_dtype type, void *array, int64_t index, float value) {
    FP4_DEFAULT_FLOAT_MODE;
    double wide = fp4_pinned(value);
    if (type == FP4_F64)
        memcpy((char *)array + index * 8, &wide, sizeof wide);
    else
        fp4_store_bits(type, array, index, fp4_encode(fp4_dtype_encoding(type), wide));
}

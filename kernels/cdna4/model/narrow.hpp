// HIP's 16-bit floating-point types. Each operation is done in f32, and rounded to nearest even.
#pragma once

#include "kernels/cdna4/model/runtime.hpp"
#include "reference/rounding.h"

namespace fp4::model {

// NAME tells apart the two types that HIP has for bf16.
template <fp4_dtype TYPE, int NAME = 0>
struct Narrow {
    uint16_t data;

    Narrow() = default;
    Narrow(float value) : data(uint16_t(fp4_encode(fp4_dtype_encoding(TYPE), value))) {}

    static Narrow from_bits(uint16_t bits) { return __builtin_bit_cast(Narrow, bits); }
    static Narrow round_to_bfloat16(float value) { return value; }

    FP4_INLINE operator float() const {
        if (TYPE == FP4_BF16)
            return __builtin_bit_cast(float, uint32_t(data) << 16);
        fp4_encoding encoding = fp4_dtype_encoding(TYPE);
        uint32_t magnitude = data & (encoding.sign - 1);
        float size = magnitude < encoding.top    ? float(fp4_decode_magnitude(encoding, magnitude))
                     : magnitude == encoding.top ? INFINITY
                                                 : NAN;
        return data & encoding.sign ? -size : size;
    }
};

// As templates, these leave an operation with a float to f32.
// NOLINTBEGIN(bugprone-macro-parentheses): an operator
#define FP4_NARROW_OPERATOR(sign)                                                                  \
    template <fp4_dtype TYPE, int NAME>                                                            \
    Narrow<TYPE, NAME> operator sign(Narrow<TYPE, NAME> a, Narrow<TYPE, NAME> b) {                 \
        return float(a) sign float(b);                                                             \
    }                                                                                              \
    template <fp4_dtype TYPE, int NAME>                                                            \
    FP4_INLINE Narrow<TYPE, NAME> &operator sign##=(Narrow<TYPE, NAME> &a, float b) {              \
        return a = float(a) sign b;                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)
FP4_NARROW_OPERATOR(+)
FP4_NARROW_OPERATOR(-)
FP4_NARROW_OPERATOR(*)
FP4_NARROW_OPERATOR(/)

} // namespace fp4::model

// The functions that both families have, such as __float2half and __float2bfloat16.
#define FP4_NARROW_FUNCTIONS(type, pair, name)                                                     \
    inline type __float2##name(float value) {                                                      \
        return value;                                                                              \
    }                                                                                              \
    inline float __##name##2##float(type value) {                                                  \
        return value;                                                                              \
    }                                                                                              \
    inline unsigned short __##name##_as_ushort(type value) {                                       \
        return value.data;                                                                         \
    }                                                                                              \
    inline type __ushort_as_##name(unsigned short bits) {                                          \
        return type::from_bits(bits);                                                              \
    }                                                                                              \
    inline pair __float22##name##2##_rn(float2 values) {                                           \
        return {values.x, values.y};                                                               \
    }                                                                                              \
    inline float2 __##name##22##float2(pair values) {                                              \
        return {values.x, values.y};                                                               \
    }                                                                                              \
    inline float __low2float(pair values) {                                                        \
        return values.x;                                                                           \
    }                                                                                              \
    inline float __high2float(pair values) {                                                       \
        return values.y;                                                                           \
    }                                                                                              \
    inline type __habs(type value) {                                                               \
        return type::from_bits(value.data & 0x7FFF);                                               \
    }                                                                                              \
    inline type __hmax(type a, type b) {                                                           \
        return fmaxf(a, b);                                                                        \
    }

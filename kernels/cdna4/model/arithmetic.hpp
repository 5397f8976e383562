// clang's builtins for gfx950's matrix instructions and conversions. Each takes any type of the
// right size.
#pragma once

#include "kernels/cdna4/model/calls.hpp"

namespace fp4::model {

template <fp4_wave_opcode OPCODE, class A, class B, class Sums>
FP4_UNWATCHED Sums multiply(A a, B b, Sums sums, uint8_t a_scale, uint8_t b_scale, fp4_site site) {
    static_assert(sizeof a == (OPCODE == FP4_WAVE_BF16_16X16X32 ? 16 : 32) && sizeof b == sizeof a);
    static_assert(sizeof sums == (OPCODE == FP4_WAVE_FP4_32X32X64 ? 64 : 16));
    fp4_wave_op op = {OPCODE, site, 0, 0, 0, {}, {a_scale, b_scale}, {}};
    memcpy(op.operands[0], &a, 16);
    memcpy(op.operands[1], &b, 16);
    memcpy(op.sums, &sums, sizeof sums);
    FP4_SERVE(meet, &op);
    memcpy(&sums, op.sums, sizeof sums);
    return sums;
}

void the_model_lacks_this_value_of_the_argument();

// An argument that must be a constant from LEAST to MOST, or else the kernel does not compile.
template <int LEAST, int MOST = LEAST>
struct Constant {
    int value;
    consteval Constant(int given) : value(given) {
        if (given < LEAST || given > MOST)
            the_model_lacks_this_value_of_the_argument();
    }
};

using E2M1Format = Constant<4>;
using Opsel = Constant<0, 3>;

FP4_UNWATCHED inline unsigned to_fp4(unsigned old, float low, float high, float scale, int byte,
                                     fp4_site site) {
    float pair[] = {low, high};
    unsigned codes = 0;
    FP4_SERVE(to_fp4, pair, scale, &codes, site);
    return (old & ~(255U << 8 * byte)) | codes << 8 * byte;
}

} // namespace fp4::model

// Two constant zeros as scales make clang emit the instruction without scales.
#define FP4_SCALED_BUILTIN(name, opcode)                                                           \
    template <class A, class B, class Sums>                                                        \
    FP4_INLINE Sums name(A a, B b, Sums sums, fp4::model::E2M1Format, fp4::model::E2M1Format,      \
                         fp4::model::Opsel a_byte, uint32_t a_scales, fp4::model::Opsel b_byte,    \
                         uint32_t b_scales, FP4_SITE) {                                            \
        if (__builtin_constant_p(a_scales | b_scales) && !(a_scales | b_scales))                   \
            a_scales = b_scales = 0x7F7F7F7F;                                                      \
        return fp4::model::multiply<opcode>(a, b, sums, uint8_t(a_scales >> 8 * a_byte.value),     \
                                            uint8_t(b_scales >> 8 * b_byte.value), site);          \
    }
FP4_SCALED_BUILTIN(__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4, FP4_WAVE_FP4_16X16X128)
FP4_SCALED_BUILTIN(__builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4, FP4_WAVE_FP4_32X32X64)

// The model has no broadcast modifiers.
template <class A, class B, class Sums>
Sums __builtin_amdgcn_mfma_f32_16x16x32_bf16(A a, B b, Sums sums, fp4::model::Constant<0>,
                                             fp4::model::Constant<0>, fp4::model::Constant<0>,
                                             FP4_SITE) {
    return fp4::model::multiply<FP4_WAVE_BF16_16X16X32>(a, b, sums, 0, 0, site);
}

inline unsigned __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(unsigned old, float low, float high,
                                                         float scale, fp4::model::Opsel byte,
                                                         FP4_SITE) {
    return fp4::model::to_fp4(old, low, high, scale, byte.value, site);
}

template <class Pair>
unsigned __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(unsigned old, Pair pair, float scale,
                                                   fp4::model::Opsel byte, FP4_SITE) {
    uint32_t bits = __builtin_bit_cast(uint32_t, pair);
    return fp4::model::to_fp4(old, __builtin_bit_cast(float, bits << 16),
                              __builtin_bit_cast(float, bits & 0xFFFF0000), scale, byte.value,
                              site);
}

FP4_UNWATCHED inline fp4::model::Vector<float, 2>
__builtin_amdgcn_cvt_scalef32_pk_f32_fp4(unsigned codes, float scale, fp4::model::Opsel byte,
                                         FP4_SITE) {
    float pair[2];
    FP4_SERVE(from_fp4, uint8_t(codes >> 8 * byte.value), scale, pair, site);
    return fp4::model::Vector<float, 2>{pair[0], pair[1]};
}

#ifdef __clang__
inline unsigned __builtin_amdgcn_cvt_scalef32_pk_fp4_f16(unsigned old,
                                                         fp4::model::Vector<_Float16, 2> pair,
                                                         float scale, fp4::model::Opsel byte,
                                                         FP4_SITE) {
    return fp4::model::to_fp4(old, pair[0], pair[1], scale, byte.value, site);
}

#define FP4_WIDENING_BUILTIN(name, type)                                                           \
    inline auto name(unsigned codes, float scale, fp4::model::Opsel byte, FP4_SITE) {              \
        auto pair = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, scale, byte, site);            \
        return __builtin_convertvector(pair, fp4::model::Vector<type, 2>);                         \
    }
FP4_WIDENING_BUILTIN(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4, _Float16)
FP4_WIDENING_BUILTIN(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4, __bf16)
#endif

// Each byte of `selector` takes one of the eight bytes, the sign of an odd one, or a constant.
inline unsigned __builtin_amdgcn_perm(unsigned high, unsigned low, unsigned selector) {
    uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        unsigned which = selector >> shift & 255;
        unsigned byte = which < 8    ? bytes >> 8 * which & 255
                        : which < 12 ? 255 * (bytes >> (16 * (which - 8) + 15) & 1)
                                     : 255 * (which > 12);
        result |= byte << shift;
    }
    return result;
}

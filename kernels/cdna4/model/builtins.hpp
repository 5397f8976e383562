// clang's gfx950 builtins, as calls to the model. Each takes any type of the right size.
#pragma once

#include "kernels/cdna4/model/interface.h"
#include "kernels/model/hooks.hpp"

#define FP4_SERVE(service, ...) FP4_LEAVE(fp4::model::wave_services()->service, __VA_ARGS__)

namespace fp4::model {

FP4_UNWATCHED inline const fp4_wave_services *wave_services() {
    return static_cast<const fp4_wave_services *>(running->services);
}

FP4_UNWATCHED inline int lane_index() {
    return running->index % FP4_WAVE_LANES;
}

FP4_UNWATCHED inline uint64_t exchange(fp4_wave_opcode opcode, uint64_t value, int source,
                                       fp4_site site) {
    fp4_wave_op op = {opcode, site, value, 0, source, {}, {}, {}};
    FP4_SERVE(meet, &op);
    return op.result;
}

template <class T>
FP4_UNWATCHED T shuffle(T value, int source, fp4_site site) {
    static_assert(sizeof value <= 8);
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = exchange(FP4_WAVE_SHUFFLE, bits, source, site);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <fp4_wave_opcode OPCODE, class Operand, class Sums>
FP4_UNWATCHED Sums multiply(Operand a, Operand b, Sums sums, uint8_t a_scale, uint8_t b_scale,
                            fp4_site site) {
    static_assert(sizeof a == (OPCODE == FP4_WAVE_BF16_16X16X32 ? 16 : 32));
    static_assert(sizeof sums == (OPCODE == FP4_WAVE_FP4_32X32X64 ? 64 : 16));
    fp4_wave_op op = {OPCODE, site, 0, 0, 0, {}, {a_scale, b_scale}, {}};
    memcpy(op.operands[0], &a, 16);
    memcpy(op.operands[1], &b, 16);
    memcpy(op.sums, &sums, sizeof sums);
    FP4_SERVE(meet, &op);
    memcpy(&sums, op.sums, sizeof sums);
    return sums;
}

template <fp4_wave_opcode OPCODE, int A_FORMAT, int B_FORMAT, int A_BYTE, int B_BYTE, class Operand,
          class Sums>
inline Sums multiply_scaled(Operand a, Operand b, Sums sums, uint32_t a_scales, uint32_t b_scales,
                            bool is_unscaled, FP4_SITE) {
    static_assert(A_FORMAT == 4 && B_FORMAT == 4, "the model multiplies only E2M1, format 4");
    static_assert(A_BYTE >= 0 && A_BYTE < 4 && B_BYTE >= 0 && B_BYTE < 4);
    return multiply<OPCODE>(a, b, sums, is_unscaled ? 127 : uint8_t(a_scales >> 8 * A_BYTE),
                            is_unscaled ? 127 : uint8_t(b_scales >> 8 * B_BYTE), site);
}

struct FloatPair {
    float values[2];
    float operator[](int index) const { return values[index]; }
};

} // namespace fp4::model

// Two literal zeros as scales make clang emit the instruction without scales.
#define FP4_MULTIPLY_SCALED(opcode, a, b, c, a_format, b_format, a_byte, a_scales, b_byte,         \
                            b_scales)                                                              \
    fp4::model::multiply_scaled<opcode, a_format, b_format, a_byte, b_byte>(                       \
        a, b, c, a_scales, b_scales,                                                               \
        __builtin_constant_p((a_scales) | (b_scales)) && !((a_scales) | (b_scales)))
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(...)                                      \
    FP4_MULTIPLY_SCALED(FP4_WAVE_FP4_16X16X128, __VA_ARGS__)
#define __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(...)                                       \
    FP4_MULTIPLY_SCALED(FP4_WAVE_FP4_32X32X64, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16(a, b, c, cbsz, abid, blgp)                         \
    ({                                                                                             \
        static_assert(!(cbsz) && !(abid) && !(blgp), "the model has no broadcast modifiers");      \
        fp4::model::multiply<FP4_WAVE_BF16_16X16X32>(a, b, c, 0, 0, {__FILE__, __LINE__});         \
    })

FP4_UNWATCHED inline unsigned __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(unsigned old, float low,
                                                                       float high, float scale,
                                                                       int byte, FP4_SITE) {
    float pair[] = {low, high};
    unsigned codes = 0;
    FP4_SERVE(to_fp4, pair, scale, &codes, site);
    return (old & ~(255U << 8 * byte)) | codes << 8 * byte;
}

template <class Pair>
inline unsigned __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(unsigned old, Pair pair, float scale,
                                                          int byte, FP4_SITE) {
    uint32_t bits = __builtin_bit_cast(uint32_t, pair);
    return __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(old, __builtin_bit_cast(float, bits << 16),
                                                    __builtin_bit_cast(float, bits & 0xFFFF0000),
                                                    scale, byte, site);
}

FP4_UNWATCHED inline fp4::model::FloatPair
__builtin_amdgcn_cvt_scalef32_pk_f32_fp4(unsigned codes, float scale, int byte, FP4_SITE) {
    fp4::model::FloatPair pair;
    FP4_SERVE(from_fp4, uint8_t(codes >> 8 * byte), scale, pair.values, site);
    return pair;
}

inline void __builtin_amdgcn_s_barrier(FP4_SITE) {
    fp4::model::exchange(FP4_WAVE_BARRIER, 0, 0, site);
}

inline void __builtin_amdgcn_wave_barrier(FP4_SITE) {
    fp4::model::exchange(FP4_WAVE_SHUFFLE, 0, 0, site);
}

inline int __builtin_amdgcn_ds_bpermute(int address, int value, FP4_SITE) {
    return fp4::model::shuffle(value, address >> 2, site);
}

inline int __builtin_amdgcn_readlane(int value, int lane, FP4_SITE) {
    return fp4::model::shuffle(value, lane, site);
}

inline int __builtin_amdgcn_readfirstlane(int value, FP4_SITE) {
    return fp4::model::shuffle(value, 0, site);
}

// Hints to the hardware's and the compiler's schedulers.
inline void __builtin_amdgcn_s_setprio(int) {}
inline void __builtin_amdgcn_sched_barrier(int) {}

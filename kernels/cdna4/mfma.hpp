// The matrix instructions. The weights are their first operand, so a lane's sums come in runs of
// four neighbours in a row of C, and its token is its lane number modulo the tile's side.
#pragma once

#include "kernels/cdna4/device.hpp"

namespace fp4 {

constexpr int WAVE = 64;
constexpr uint32_t SCALE_OF_ONE = 127;

using Words = uint32_t __attribute__((vector_size(16))); // 32 codes, or 8 bf16 values
using Sums4 = float __attribute__((vector_size(16)));
using Sums16 = float __attribute__((vector_size(64)));

FP4_DEVICE int lane() {
    return int(threadIdx.x % WAVE);
}

FP4_DEVICE int wave() {
    return int(threadIdx.x / WAVE);
}

FP4_DEVICE int least(int a, int b) {
    return a < b ? a : b;
}

FP4_DEVICE Words load_words(const void *from) {
    return *static_cast<const Words *>(from);
}

// The builtins take room for 32 codes of 8 bits.
using WideOperand = int __attribute__((vector_size(32)));
constexpr int E2M1 = 4;

FP4_DEVICE WideOperand widen(Words codes) {
    return WideOperand{int(codes[0]), int(codes[1]), int(codes[2]), int(codes[3])};
}

// Lane l gives block l / 16 of row l % 16, and a word of scales from which opsel takes a byte.
template <int WEIGHT_BYTE = 0, int TOKEN_BYTE = 0>
FP4_DEVICE Sums4 mfma_16x16x128(Words weights, uint32_t weight_scales, Words tokens,
                                uint32_t token_scales, Sums4 sums) {
    return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(widen(weights), widen(tokens), sums,
                                                            E2M1, E2M1, WEIGHT_BYTE, weight_scales,
                                                            TOKEN_BYTE, token_scales);
}

// Lane l gives block l / 32 of row l % 32.
template <int BYTE>
FP4_DEVICE Sums16 mfma_32x32x64(Words weights, uint32_t weight_scales, Words tokens,
                                uint32_t token_scales, Sums16 sums) {
    return __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(
        widen(weights), widen(tokens), sums, E2M1, E2M1, BYTE, weight_scales, BYTE, token_scales);
}

// Lane l gives eight bf16 values of row l % 16.
FP4_DEVICE Sums4 mfma_16x16x32(Words weights, Words tokens, Sums4 sums) {
    using Values = Bf16 __attribute__((vector_size(16)));
    return __builtin_amdgcn_mfma_f32_16x16x32_bf16(
        __builtin_bit_cast(Values, weights), __builtin_bit_cast(Values, tokens), sums, 0, 0, 0);
}

} // namespace fp4

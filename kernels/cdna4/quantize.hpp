// Quantizing a block of A by mx-even in one lane, with the hardware's conversion.
#pragma once

#include "kernels/cdna4/call.hpp"

namespace fp4 {

struct Block {
    Words codes;
    uint32_t scale;
};

template <int BYTE>
FP4_DEVICE uint32_t convert_pair(uint32_t word, uint32_t pair, float scale) {
    using Pair = Bf16 __attribute__((vector_size(4)));
    return __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(word, __builtin_bit_cast(Pair, pair), scale,
                                                     BYTE);
}

// The largest magnitude's bits. NaN is larger than any number.
FP4_DEVICE uint32_t largest_of(const Words (&values)[4]) {
    using Halves = uint16_t __attribute__((vector_size(16)));
    Halves most = {};
    FP4_UNROLL
    for (const Words &words : values) {
        Halves sizes = __builtin_bit_cast(Halves, words & 0x7FFF7FFF);
        most = sizes > most ? sizes : most;
    }
    uint32_t largest = 0;
    FP4_UNROLL
    for (int i = 0; i < 8; i++)
        largest = most[i] > largest ? most[i] : largest;
    return largest;
}

// Twice each of 8 tiny values. A subnormal's bits double; a normal number's exponent grows by one.
FP4_DEVICE Words doubled(Words words) {
    using Halves = uint16_t __attribute__((vector_size(16)));
    Halves sizes = __builtin_bit_cast(Halves, words & 0x7FFF7FFF), step = Halves{} + 0x80;
    return words + __builtin_bit_cast(Words, sizes < step ? sizes : step);
}

// Past the end of K a block is zero. Past the end of M it repeats the last token.
FP4_DEVICE Block quantize(const Call &call, int token, int block) {
    if (block >= call.k / 32)
        return {Words{}, SCALE_OF_ONE};
    const uint16_t *from = call.args.a_bf16 + int64_t(least(token, call.m - 1)) * call.k;
    Words values[4];
    FP4_UNROLL
    for (int i = 0; i < 4; i++)
        values[i] = load_words(from + 32 * block + 8 * i);

    // Adding 0x20 carries into the exponent from a significand of 1.75 on. What the conversion does
    // with NaN, and with the scale bytes 0 and 255, is unconfirmed, so it never meets them.
    uint32_t largest = largest_of(values), exponent = (largest + 0x20) >> 7;
    if (exponent >= 255)
        return {Words{}, 255};
    Block result = {Words{}, exponent > 2 ? exponent - 2 : 0};
    if (result.scale == 0) {
        FP4_UNROLL
        for (Words &words : values)
            words = doubled(words);
    }
    float scale = __builtin_bit_cast(float, (result.scale ? result.scale : 1) << 23);
    FP4_UNROLL
    for (int i = 0; i < 4; i++) {
        uint32_t word = convert_pair<0>(0, values[i][0], scale);
        word = convert_pair<1>(word, values[i][1], scale);
        word = convert_pair<2>(word, values[i][2], scale);
        result.codes[i] = convert_pair<3>(word, values[i][3], scale);
    }
    return result;
}

// For a first stage: a wavefront quantizes 16 tokens by 4 blocks.
static inline Grid quantizer_grid(int64_t tokens, int64_t k) {
    return {fp4_divide_up(k, 128), fp4_divide_up(tokens, 16), 1, 1, 0};
}

} // namespace fp4

// Widening FP4 to bf16, exactly.
//
// A code's bits, moved to the ends of a bf16's exponent and significand, are its value times
// 2^-126; 0.5 falls out as a subnormal. One multiplication then applies the scale. Scale times
// 2^126 would overflow, so weights come out 2^LIFT too small and activations are made 2^LIFT too
// large. The products, and so the tensor cores' rounding, are those of the true values.
#pragma once

#include "kernels/cuda/isa/arithmetic.cuh"
#include "reference/formats.h"

namespace fp4 {

// 32 consecutive values of a row, and their one or two scale bytes.
struct Piece {
    uint4 codes;
    uint32_t scales;
};

// Inf becomes NaN, since Inf times 0 is.
FP4_DEVICE uint32_t nan_where_infinite(uint32_t probe, uint32_t pair) {
    return pair_fma(probe, 0, pair);
}

// `factors` gives scale times 2^(126 - LIFT), for the first and the last 16 values of a piece.

struct Mx {
    static constexpr fp4_format FORMAT = FP4_MXFP4;
    static constexpr int BLOCK = 32;
    static constexpr int LIFT = 50; // so the scale bytes up to 178 fit; the rest give NaN

    static FP4_DEVICE uint32_t factors(uint32_t scales) {
        uint32_t pair = pair_mul(scales * twice(1 << 7), power_of_two(126 - LIFT));
        return nan_where_infinite(pair, pair);
    }
    static FP4_DEVICE uint32_t factor_of_word(uint32_t factors, int /*word*/) { return factors; }
};

struct Nv {
    static constexpr fp4_format FORMAT = FP4_NVFP4;
    static constexpr int BLOCK = 16;
    static constexpr int LIFT = 8;

    // An E4M3 byte, moved like a code, is its value times 2^-120. The NaN byte reads as 480, and
    // 2.25 is enough to overflow its factor but not that of 448.
    static FP4_DEVICE uint32_t factors(uint32_t scales) {
        constexpr uint32_t TWO_AND_A_QUARTER = twice(0x4010);
        uint32_t tiny = (permute(scales, 0, 0x9180) << 4) & twice(0x87F0);
        uint32_t pair = pair_mul(pair_mul(tiny, power_of_two(120)), power_of_two(126 - LIFT));
        return nan_where_infinite(pair_mul(pair, TWO_AND_A_QUARTER), pair);
    }
    static FP4_DEVICE uint32_t factor_of_word(uint32_t factors, int word) {
        return word < 2 ? low_twice(factors) : high_twice(factors);
    }
};

FP4_DEVICE uint4 pairs_mul(uint4 pairs, uint32_t factor) {
    return {pair_mul(pairs.x, factor), pair_mul(pairs.y, factor), pair_mul(pairs.z, factor),
            pair_mul(pairs.w, factor)};
}

// A word of 8 codes becomes the pairs (0, 4), (1, 5), (2, 6) and (3, 7). A sign and its magnitude
// move by different distances; two neighbouring codes make that move together.
FP4_DEVICE uint4 widen(uint32_t word, uint32_t factor) {
    constexpr uint32_t SIGNS = twice(0x8800);
    constexpr uint32_t VALUE = twice(0x81C0);
    uint32_t low = select_bits(SIGNS, word << 8, word << 2);
    uint32_t high = select_bits(SIGNS, word, word >> 6);
    return pairs_mul({(low << 4) & VALUE, low & VALUE, (high << 4) & VALUE, high & VALUE}, factor);
}

template <class Format>
FP4_DEVICE uint4 widen_weights(const Piece &piece, int word) {
    return widen(word_of(piece.codes, word),
                 Format::factor_of_word(Format::factors(piece.scales), word));
}

// From the size of a weight to that of an activation.
template <class Format>
FP4_DEVICE uint4 lifted(uint4 pairs) {
    return pairs_mul(pairs, power_of_two(2 * Format::LIFT));
}

template <class Format>
FP4_DEVICE uint4 widen_activations(const Piece &piece, int word) {
    return lifted<Format>(widen_weights<Format>(piece, word));
}

// From 8 values in their own order to the pairs that `widen` gives, and back.

FP4_DEVICE uint4 to_pairs(uint4 v) {
    return {permute(v.x, v.z, 0x5410), permute(v.x, v.z, 0x7632), permute(v.y, v.w, 0x5410),
            permute(v.y, v.w, 0x7632)};
}

FP4_DEVICE uint4 from_pairs(uint4 p) {
    return {permute(p.x, p.y, 0x5410), permute(p.z, p.w, 0x5410), permute(p.x, p.y, 0x7632),
            permute(p.z, p.w, 0x7632)};
}

} // namespace fp4

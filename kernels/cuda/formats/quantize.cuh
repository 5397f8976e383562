// Quantizing bf16 to MXFP4 in registers, two values to an instruction.
#pragma once

#include "kernels/cuda/formats/widen.cuh"

namespace fp4 {

// The largest magnitude among 8 values, still as two candidates with any sign.
FP4_DEVICE uint32_t largest_of(uint4 v) {
    return pair_larger(pair_larger(v.x, v.y), pair_larger(v.z, v.w));
}

FP4_DEVICE uint32_t larger_half(uint32_t pair) {
    return pair_larger(low_twice(pair), high_twice(pair)) & 0x7FFF;
}

// The whole warp calls these three.
FP4_DEVICE uint32_t largest_across_quad(uint32_t pair) {
    pair = pair_larger(pair, __shfl_xor_sync(~0U, pair, 1));
    return pair_larger(pair, __shfl_xor_sync(~0U, pair, 2));
}

// Of a block that the four lanes of a quad hold.
FP4_DEVICE uint32_t largest_in_quad(uint4 v) {
    return larger_half(largest_across_quad(largest_of(v)));
}

// Of two such blocks, as a pair with any signs.
FP4_DEVICE uint32_t largest_in_quads(uint4 low, uint4 high) {
    uint32_t a = largest_of(low);
    uint32_t b = largest_of(high);
    return largest_across_quad(pair_larger(permute(a, b, 0x5410), permute(a, b, 0x7632)));
}

// Of a block that one lane holds.
FP4_DEVICE uint32_t largest_in_block(const uint4 (&v)[4]) {
    return larger_half(pair_larger(pair_larger(largest_of(v[0]), largest_of(v[1])),
                                   pair_larger(largest_of(v[2]), largest_of(v[3]))));
}

// A recipe takes the next scale from some significand on. Adding `carry` to the largest
// magnitude's bits carries into the exponent exactly there.
struct ScaleRule {
    uint32_t carry, first_nan;

    FP4_DEVICE uint32_t scale_byte(uint32_t largest) const {
        return largest >= first_nan ? 255 : max((largest + carry) >> 7, 2U) - 2;
    }
};

__host__ __device__ constexpr ScaleRule mx_even() {
    return {0x20, 0x7F60};
}

// Rounds to the E2M1 grid of a scale, given 1.5 times that scale. Around x the grid's step is half
// of x's power of two, or half the scale if that is more. That is also the last place of a bf16
// near 64 m, where m is x, or 1.5 scales with its sign if that is more. So taking 64 m away and
// adding it again rounds, with ties to even. Just above a power of two the step is too fine, but
// there either step gives that power.
FP4_DEVICE uint32_t round_to_grid(uint32_t pair, uint32_t scale_and_a_half) {
    constexpr uint32_t SIXTY_FOUR = power_of_two(6);
    uint32_t m = pair_at_least(pair, scale_and_a_half);
    return pair_fma(m, SIXTY_FOUR, pair_fma(m, SIXTY_FOUR | twice(0x8000), pair));
}

// 1.5 times the scales that mx-even gives two blocks, from their largest magnitudes with any signs.
// Times 73/64, a magnitude rounds up to the next power of two from a significand of 1.75 on. A NaN
// scale comes out as Inf, which makes NaN of every value.
FP4_DEVICE uint32_t even_scales_and_a_half(uint32_t largest) {
    constexpr uint32_t SEVENTY_THREE_64THS = twice(0x3F92);
    constexpr uint32_t THREE_EIGHTHS = twice(0x3EC0);
    uint32_t four_scales = pair_mul(largest, SEVENTY_THREE_64THS) & twice(0x7F80);
    return pair_mul(pair_max(four_scales, power_of_two(-125)), THREE_EIGHTHS);
}

// The values that mx-even gives a block, as widen_activations would return them. Under mx-even
// nothing reaches 7 scales, so nothing needs clamping to 6.
struct EvenGrid {
    uint32_t scale_and_a_half;

    static FP4_DEVICE EvenGrid of(uint32_t largest) {
        return {even_scales_and_a_half(low_twice(largest))};
    }

    FP4_DEVICE uint4 pairs(uint4 values, int lift = Mx::LIFT) const {
        uint4 p = to_pairs(values);
        return pairs_mul(
            {round_to_grid(p.x, scale_and_a_half), round_to_grid(p.y, scale_and_a_half),
             round_to_grid(p.z, scale_and_a_half), round_to_grid(p.w, scale_and_a_half)},
            power_of_two(lift));
    }
};

// EvenGrid::pairs for a word each of two blocks that quads hold. The whole warp calls it.
FP4_DEVICE void round_in_quads(uint4 &first, uint4 &second) {
    uint32_t both = even_scales_and_a_half(largest_in_quads(first, second));
    first = EvenGrid{low_twice(both)}.pairs(first);
    second = EvenGrid{high_twice(both)}.pairs(second);
}

// The word of codes for 8 values under any scale byte but NaN.
FP4_DEVICE uint32_t encode(uint4 values, uint32_t scale_byte) {
    constexpr uint32_t SIX = twice(0x40C0);
    constexpr uint32_t ONE_AND_A_HALF = twice(0x3FC0);
    uint32_t inverse = ((254 - scale_byte) & 0xFF) * twice(1 << 7);
    uint4 pairs = to_pairs(values);
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t pair = word_of(pairs, i);
        uint32_t size = pair_min(pair_mul(pair_abs(pair), inverse), SIX);
        // The reverse of widening: times 2^-126, a magnitude's code is in bits 6 to 8.
        uint32_t tiny = pair_mul(round_to_grid(size, ONE_AND_A_HALF), power_of_two(-126));
        word += ((tiny >> 6) | ((pair >> 12) & twice(8))) << (4 * i);
    }
    return word;
}

} // namespace fp4

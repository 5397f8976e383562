// What MXFP4 needs before a tensor core can read it: A quantized by mx-even, with the hardware's
// conversion, and B's scales gathered for `blocked` tiles, since they do not come in that layout.
#pragma once

#include "kernels/blackwell/call.cuh"

namespace fp4::blackwell {

constexpr int BLOCK = 32;

// A block of bf16 values.
struct Values {
    uint32_t pairs[BLOCK / 2] = {};

    FP4_DEVICE void load(const uint16_t *from) {
        FP4_UNROLL
        for (int i = 0; i < BLOCK / 2; i += 4)
            load_words(pairs + i, from + 2 * i);
    }

    // Returns the scale byte. Under 255, the NaN scale, the codes mean nothing.
    FP4_DEVICE uint8_t quantize(uint32_t (&codes)[4]) const {
        uint32_t largest = 0; // as bits, so that NaN is larger than any number
        FP4_UNROLL
        for (uint32_t pair : pairs) {
            uint32_t low = pair & 0x7FFF, high = pair >> 16 & 0x7FFF;
            largest = largest > low ? largest : low;
            largest = largest > high ? largest : high;
        }
        // Adding 0x20 carries into the exponent from a significand of 1.75 on.
        uint32_t exponent = (largest + 0x20) >> 7, scale = exponent > 2 ? exponent - 2 : 0;
        float inverse = __builtin_bit_cast(float, (254 - scale) << 23);
        FP4_UNROLL
        for (int word = 0; word < 4; word++) {
            float scaled[8];
            FP4_UNROLL
            for (int i = 0; i < 8; i++) {
                uint32_t pair = pairs[4 * word + i / 2];
                scaled[i] =
                    __builtin_bit_cast(float, i % 2 ? pair & 0xFFFF0000 : pair << 16) * inverse;
            }
            codes[word] = to_e2m1(scaled);
        }
        return uint8_t(exponent >= 255 ? 255 : scale);
    }
};

// A row's four scales from `block` on, of plain scales. A row has an even number, and zeros follow.
FP4_DEVICE uint32_t load_scales(const uint8_t *scales, int row, int block, int blocks) {
    const auto *pairs = reinterpret_cast<const uint16_t *>(scales + int64_t(row) * blocks + block);
    return (block < blocks ? pairs[0] : 0U) | (block + 2 < blocks ? uint32_t(pairs[1]) << 16 : 0U);
}

} // namespace fp4::blackwell

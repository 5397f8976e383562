// Dequantizing packed weights (kernels/packed_bits.h) from shared memory into a warp's operands.
#pragma once

#include "kernels/cuda/isa/arithmetic.cuh"
#include "kernels/packed_bits.h"

namespace fp4 {

struct PackedMx {
    static constexpr fp4_format FORMAT = FP4_MXFP4;
    static constexpr int BLOCK = 32;
    static constexpr uint32_t STEP = FP4_MX_FACTOR_STEP, BASE = FP4_MX_FACTOR_BASE;
};

struct PackedNv {
    static constexpr fp4_format FORMAT = FP4_NVFP4;
    static constexpr int BLOCK = 16;
    static constexpr uint32_t STEP = FP4_NV_FACTOR_STEP, BASE = FP4_NV_FACTOR_BASE;
};

// The kernel that `instance` gives for that format.
template <class Instance>
auto for_format(fp4_format format, Instance instance) {
    return format == FP4_MXFP4 ? instance(PackedMx{}) : instance(PackedNv{});
}

// DEPTH columns of a strip, in a warp's registers: 13 instructions then make each fragment's 8
// values of a lane, or 14 for NVFP4.
template <class Format, int DEPTH>
class StripStage {
  public:
    static constexpr int FRAGMENTS = DEPTH / 16, BLOCKS = DEPTH / Format::BLOCK;
    static constexpr int PER_BLOCK = FRAGMENTS / BLOCKS;
    static constexpr int BLOCK_BYTES = PER_BLOCK * FP4_FRAGMENT_BYTES + FP4_STRIP_ROWS;
    static constexpr int BYTES = BLOCKS * BLOCK_BYTES;

    // What this lane points ldmatrix at. A fragment is one matrix. The scales of two blocks are
    // repeated down another, so that once it is transposed, each lane has those of its two rows.
    struct Offsets {
        uint32_t codes, scales;

        FP4_DEVICE explicit Offsets(uint32_t strip) {
            int matrix = lane() / 8, row = lane() % 8;
            codes = strip + fragment_offset(matrix) + 16 * row;
            scales = strip + ((2 * matrix + row % 2) % BLOCKS + 1) * BLOCK_BYTES - FP4_STRIP_ROWS;
        }
    };

    FP4_DEVICE StripStage(uint32_t stage, const Offsets &offsets) {
        load_transposed_matrices(stage + offsets.scales, scales);
#pragma unroll
        for (int i = 0; i < FRAGMENTS / 4; i++)
            codes[i] = load_matrices(stage + offsets.codes + fragment_offset(4 * i));
    }

    FP4_DEVICE uint4 operand(int fragment) const {
        int block = fragment / PER_BLOCK;
        uint32_t stored = permute(scales[block / 2], 0, block % 2 ? 0x4342 : 0x4140);
        uint32_t factors = stored * Format::STEP + twice(Format::BASE);
        uint32_t word = word_of(codes[fragment / 4], fragment % 4);
        return {pair_mul(fp4_packed_pair(word, 0), low_twice(factors)),
                pair_mul(fp4_packed_pair(word, 1), high_twice(factors)),
                pair_mul(fp4_packed_pair(word, 2), low_twice(factors)),
                pair_mul(fp4_packed_pair(word, 3), high_twice(factors))};
    }

  private:
    uint4 codes[FRAGMENTS / 4];
    uint32_t scales[BLOCKS / 2];

    static FP4_DEVICE int fragment_offset(int fragment) {
        return fragment / PER_BLOCK * BLOCK_BYTES + fragment % PER_BLOCK * FP4_FRAGMENT_BYTES;
    }
};

} // namespace fp4

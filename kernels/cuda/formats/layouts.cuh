// Byte offsets in the shuffled layouts, as the device computes them.
#pragma once

#include "kernels/cuda/isa/arithmetic.cuh"

namespace fp4 {

// Of the 16 bytes that hold a block of 32 codes. The same block of 16 rows is contiguous.
FP4_DEVICE int64_t aiter_weight_offset(uint32_t row, uint32_t block, uint32_t k) {
    return int64_t(row / 16) * (8 * k) + (block * 256 + row % 16 * 16);
}

// Tiles of 256 bytes hold 32 rows of 8 scales.
FP4_DEVICE int64_t aiter_scale_offset(uint32_t row, uint32_t block, uint32_t k) {
    uint32_t tiles = (k + 255) / 256;
    return int64_t(row / 32) * (256 * tiles) +
           (block / 8 * 256 + block % 4 * 64 + row % 16 * 4 + block / 4 % 2 * 2 + row / 16 % 2);
}

// Tiles of 512 bytes hold 128 rows of 4 scales. A row has `blocks` scales.
FP4_DEVICE int64_t blocked_scale_offset(uint32_t batch, uint32_t rows, uint32_t blocks,
                                        uint32_t row, uint32_t block) {
    uint32_t tile_row = batch * ((rows + 127) / 128) + row / 128;
    return int64_t(tile_row) * (512 * ((blocks + 3) / 4)) +
           (block / 4 * 512 + row % 32 * 16 + row / 32 % 4 * 4 + block % 4);
}

} // namespace fp4

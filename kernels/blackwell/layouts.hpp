// Where the kernels put things in shared and tensor memory, and the descriptors that tell the
// tensor cores. Only arithmetic, so that any C++ compiler can compare it with CuTe's.
#pragma once

#include <stdint.h>

#include "reference/formats.h"

#ifndef FP4_CONSTEXPR
#define FP4_CONSTEXPR constexpr
#endif

namespace fp4::blackwell {

constexpr int ROWS = 128; // of a multiply's left operand, and of a tile of scales
constexpr int SLICE = 64; // values of K in one multiply
constexpr int STEP = 256; // values of K in one stage
constexpr int ROW_BYTES = STEP / 2;
constexpr int TILE_BYTES = 512; // a `blocked` tile: 4 scales for each row
constexpr int TILE_COLUMNS = 4; // of tensor memory, that such a tile fills

// How many values of K a tile of scales covers.
FP4_CONSTEXPR int tile_span(fp4_format format) {
    return format == FP4_NVFP4 ? 64 : 128;
}

// Of the 16 bytes that are number `chunk` in a row of codes, from a multiple of 1024.
FP4_CONSTEXPR uint32_t swizzled_offset(int row, int chunk) {
    return uint32_t(row * ROW_BYTES + (chunk ^ row % 8) * 16);
}

// Of a row's four scales in a tile.
FP4_CONSTEXPR uint32_t scales_offset(int row) {
    return uint32_t(row % 32 * 16 + row / 32 % 4 * 4);
}

// The column of a copied tile where the scales from this row on begin.
FP4_CONSTEXPR uint32_t scales_column(int row) {
    return uint32_t(row % ROWS / 32);
}

// `stride` is from 8 rows to the next 8. Neither matrix here uses the leading offset, which is 1
// as in CuTe.
FP4_CONSTEXPR uint64_t matrix_descriptor(uint32_t address, uint64_t stride, uint64_t swizzle_mode) {
    return (address & 0x3FFFF) >> 4 | 1 << 16 | stride >> 4 << 32 | uint64_t(1) << 46 |
           swizzle_mode << 61;
}

// The swizzle works on address bits, so a later slice is the same matrix from a later address.
FP4_CONSTEXPR uint64_t codes_descriptor(uint32_t codes, int slice) {
    return matrix_descriptor(codes + uint32_t(slice * SLICE / 2), uint64_t(8) * ROW_BYTES, 2);
}

FP4_CONSTEXPR uint64_t scales_descriptor(uint32_t tile) {
    return matrix_descriptor(tile, 128, 0);
}

// An MXFP4 tile serves two slices, and the scale id picks the bytes of one.
FP4_CONSTEXPR uint32_t instruction_descriptor(fp4_format format, int cols, int slice) {
    constexpr uint32_t E2M1 = 1;
    uint32_t is_e8m0 = format == FP4_MXFP4, scale_id = is_e8m0 ? uint32_t(slice % 2 * 2) : 0;
    return scale_id << 4 | E2M1 << 7 | E2M1 << 10 | uint32_t(cols / 8) << 17 | is_e8m0 << 23 |
           uint32_t(ROWS / 128) << 27 | scale_id << 29;
}

} // namespace fp4::blackwell

/* The bits of the packed layout, in one text for the device and the CPU.
 *
 * Copy a code's sign, exponent and mantissa bits to the matching bf16 fields, and the result is its
 * value times 2^-126. So dequantizing is a mask and one multiplication, by the scale times 2^126.
 * Where that factor would overflow, a row's weights come out 2^shift too small, and the epilogue
 * makes up for it. */
#ifndef FP4_KERNELS_PACKED_BITS_H
#define FP4_KERNELS_PACKED_BITS_H

#include "kernels/gate.h"
#include "kernels/packed.h"

/* Codes. Lane 4 g + t holds four pairs of neighbours along K, as the instruction wants them: pair p
 * is in row 2 g + p % 2, from column 2 t + 8 (p / 2). The instruction takes those rows for g and
 * g + 8, so a lane's two sums are neighbours in C. */

#define FP4_PAIR_FIELDS 0x81C081C0U /* where a pair of bf16 takes two codes */

/* The first three pairs are those fields rotated left by 0, 3 and 6 bits. The fourth has the bits
 * that remain, and one multiplication moves all of them home: no two of its copies overlap. */
#define FP4_FOURTH_PAIR 0x001B001BU
#define FP4_FOURTH_PAIR_MOVES (1U << 3 | 1U << 8 | 1U << 14)

FP4_ANYWHERE uint32_t fp4_rotate_right(uint32_t word, int bits) {
    return word >> (bits & 31) | word << (-bits & 31);
}

/* Two bf16, each a code's value times 2^-126. */
FP4_ANYWHERE uint32_t fp4_packed_pair(uint32_t word, int pair) {
    uint32_t moved = pair < 3 ? fp4_rotate_right(word, 3 * pair)
                              : (word & FP4_FOURTH_PAIR) * FP4_FOURTH_PAIR_MOVES;
    return moved & FP4_PAIR_FIELDS;
}

/* A plain byte of two codes, as its bits in a word. */
FP4_ANYWHERE uint32_t fp4_pack_pair(uint8_t byte, int pair) {
    uint32_t codes = (byte & 15U) | (uint32_t)(byte >> 4) << 16;
    if (pair == 3)
        return (codes & 0x30003) << 3 | (codes & 0xC000C) >> 2;
    return fp4_rotate_right((codes & 0x70007) << 6 | (codes & 0x80008) << 12, -3 * pair);
}

FP4_ANYWHERE uint8_t fp4_unpack_pair(uint32_t word, int pair) {
    uint32_t fields = fp4_packed_pair(word, pair);
    uint32_t codes = (fields >> 6 & 0x70007) | (fields >> 12 & 0x80008);
    return (uint8_t)(codes | codes >> 12);
}

/* Where that pair is in a plain matrix, from the fragment's corner. */
FP4_ANYWHERE int fp4_pair_row(int lane, int pair) {
    return lane / 4 * 2 + pair % 2;
}
FP4_ANYWHERE int fp4_pair_byte(int lane, int pair) {
    return lane % 4 + pair / 2 * 4;
}

/* Scales. A stored byte times STEP, plus BASE, is the factor as a bf16. */

enum { FP4_MX_FACTOR_STEP = 1 << 7, FP4_MX_FACTOR_BASE = 0 };
enum { FP4_NV_FACTOR_STEP = 1 << 4, FP4_NV_FACTOR_BASE = 225 << 7 };

/* An MXFP4 row's last byte is its shift, which is 0 unless a scale exceeds 2. Its top bit marks a
 * row with a NaN scale. NVFP4 rows all have the shift that 448 needs. */
enum { FP4_NAN_ROW = 0x80, FP4_NV_SHIFT = 7 };

FP4_ANYWHERE uint8_t fp4_row_shift(const uint8_t *scales, int64_t count) {
    int shift = 0, nan = 0;
    for (int64_t i = 0; i < count; i++) {
        if (scales[i] == 255)
            nan = FP4_NAN_ROW;
        else if (scales[i] - 128 > shift)
            shift = scales[i] - 128;
    }
    return (uint8_t)(shift | nan);
}

/* What the epilogue multiplies that row's sums by. */
FP4_ANYWHERE float fp4_shift_factor(uint32_t shift) {
    return shift & FP4_NAN_ROW ? NAN : fp4_gate_power_of_two((int32_t)shift);
}

FP4_ANYWHERE uint8_t fp4_pack_e8m0(uint8_t scale, uint8_t shift) {
    return scale == 255 ? scale : (uint8_t)(scale + 126 - shift % FP4_NAN_ROW);
}

FP4_ANYWHERE uint8_t fp4_unpack_e8m0(uint8_t stored, uint8_t shift) {
    return stored == 255 ? stored : (uint8_t)(stored - 126 + shift % FP4_NAN_ROW);
}

/* E4M3 gives its sign to a fifth bit of exponent, so that its subnormals are normal. Added to BASE,
 * the two highest exponents make NaN and, by carrying into the sign, zero. */
enum { FP4_STORED_NAN = 241, FP4_STORED_ZERO = 248, FP4_STORED_NORMALS = 112 };

FP4_ANYWHERE int fp4_can_pack_e4m3(uint8_t scale) {
    return scale <= 0x80 || scale == 0xFF;
}

FP4_ANYWHERE uint8_t fp4_pack_e4m3(uint8_t scale) {
    int magnitude = scale & 0x7F, stored = FP4_STORED_NORMALS;
    if (magnitude == 0 || magnitude == 0x7F)
        return (uint8_t)((magnitude ? FP4_STORED_NAN : FP4_STORED_ZERO) + (scale >> 7));
    for (; magnitude < 8; magnitude *= 2)
        stored -= 8;
    return (uint8_t)(stored + magnitude);
}

FP4_ANYWHERE uint8_t fp4_unpack_e4m3(uint8_t stored) {
    if (stored >= FP4_STORED_ZERO)
        return (uint8_t)((stored - FP4_STORED_ZERO) << 7);
    if (stored >= FP4_STORED_NAN)
        return (uint8_t)((stored - FP4_STORED_NAN) << 7 | 0x7F);
    int halvings = FP4_STORED_NORMALS / 8 + 1 - stored / 8;
    return (uint8_t)(halvings > 0 ? (8 + stored % 8) >> halvings : stored - FP4_STORED_NORMALS);
}

/* Sizes. */

FP4_ANYWHERE int fp4_packed_block_bytes(int block) {
    return block / 16 * FP4_FRAGMENT_BYTES + FP4_STRIP_ROWS;
}

FP4_ANYWHERE int64_t fp4_strip_bytes(int block, int64_t cols) {
    return cols / block * fp4_packed_block_bytes(block);
}

/* The plain row that is packed as `row`. */
FP4_ANYWHERE int64_t fp4_plain_row(fp4_row_order order, int64_t row) {
    int64_t run = order.interleaved_run;
    return run ? row - row % run + row % run / 2 + row % 2 * (run / 2) : row;
}

#endif

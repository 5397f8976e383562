// Operands in the aiter-weight and aiter-scales layouts, read a tile at a time. A group is 16 rows,
// and a span is 256 values of K: one word of scales covers two groups over a span.
#pragma once

#include "kernels/cdna4/quantize.hpp"

namespace fp4 {

FP4_DEVICE int spans_of(const Call &call) {
    return (call.k + 255) / 256;
}

struct Shuffled {
    const uint8_t *data, *scales;
    int groups, blocks, spans;
};

// Beyond an edge the last group or block is read again: C has no such rows, and A is zero there.
FP4_DEVICE int64_t codes_offset(const Shuffled &from, int group, int block, int row) {
    int64_t tile = int64_t(least(group, from.groups - 1)) * from.blocks;
    return (tile + least(block, from.blocks - 1)) * 256 + row * 16;
}

FP4_DEVICE Words load_codes(const Shuffled &from, int group, int block, int row) {
    return load_words(from.data + codes_offset(from, group, block, row));
}

// The word whose byte 2 h + g belongs to group g of a pair, and to block 4 h + `block` of a span.
FP4_DEVICE int64_t scales_offset(const Shuffled &from, int group, int span, int block, int row) {
    int64_t pair = least(group, from.groups - 1) / 2;
    return (pair * from.spans + span) * 256 + block * 64 + row * 4;
}

// The padding after the last block may be NaN, which even a zero would not cancel.
FP4_DEVICE uint32_t load_scales(const Shuffled &from, int group, int span, int block, int row) {
    uint32_t word = *reinterpret_cast<const uint32_t *>(
        from.scales + scales_offset(from, group, span, block, row));
    int left = from.blocks - 8 * span - block;
    uint32_t kept = left > 4 ? ~0U : left > 0 ? 0xFFFF : 0;
    return (word & kept) | (SCALE_OF_ONE * 0x01010101 & ~kept);
}

FP4_DEVICE Shuffled weights_of(const Call &call) {
    const fp4_operand &b = call.args.b[0];
    return {b.shuffled_data, b.shuffled_scales, call.n / 16, call.k / 32, spans_of(call)};
}

// Two groups over a span, as the operands of 16x16x128 instructions.
struct Panel {
    Words codes[2][2]; // by half of the span, then by group
    uint32_t scales;
};

FP4_DEVICE Panel load_panel(const Shuffled &from, int group, int span) {
    int block = lane() / 16, row = lane() % 16;
    Panel panel = {{}, load_scales(from, group, span, block, row)};
    FP4_UNROLL
    for (int i = 0; i < 4; i++)
        panel.codes[i / 2][i % 2] =
            load_codes(from, group + i % 2, 8 * span + 4 * (i / 2) + block, row);
    return panel;
}

// A wavefront's sums for 16 tokens by 32 columns.
struct Strip {
    Sums4 sums[2];
};

// Adds half a span.
template <int HALF, int TOKEN_BYTE>
FP4_DEVICE void accumulate(Strip &strip, const Panel &weights, Words tokens, uint32_t scales) {
    strip.sums[0] = mfma_16x16x128<2 * HALF, TOKEN_BYTE>(weights.codes[HALF][0], weights.scales,
                                                         tokens, scales, strip.sums[0]);
    strip.sums[1] = mfma_16x16x128<2 * HALF + 1, TOKEN_BYTE>(weights.codes[HALF][1], weights.scales,
                                                             tokens, scales, strip.sums[1]);
}

// The first of the two groups of weights that this wavefront takes.
FP4_DEVICE int strip_group(const Call &call) {
    return 2 * (int(blockIdx.x) * call.waves + wave());
}

// Where this lane's four sums from a group belong.
FP4_DEVICE int column_in(int group) {
    return 16 * group + lane() / 16 * 4;
}

FP4_DEVICE void store_strip(const Call &call, int token, int group, const Strip &strip) {
    store(call, token, column_in(group), strip.sums[0]);
    store(call, token, column_in(group + 1), strip.sums[1]);
}

// A strip's sums over some spans, from A in bf16. A lane quantizes just the blocks that it gives to
// the instruction, so the codes never leave its registers.
FP4_DEVICE Strip multiply_fused(const Call &call, int token, int group, int first, int end) {
    Strip strip = {};
    for (int span = first; span < end; span++) {
        Panel weights = load_panel(weights_of(call), group, span);
        Block low = quantize(call, token, 8 * span + lane() / 16);
        Block high = quantize(call, token, 8 * span + 4 + lane() / 16);
        accumulate<0, 0>(strip, weights, low.codes, low.scale);
        accumulate<1, 0>(strip, weights, high.codes, high.scale);
    }
    return strip;
}

} // namespace fp4

// The device's side of the int8 fold: codes to bytes, and the kernel that prepares a call.
#pragma once

#include "kernels/hopper/parts/panels.cuh"
#include "kernels/hopper/plan/fold.h"

namespace fp4 {

constexpr uint32_t FOLD_BIAS = 0x80808080;

// The eight magnitudes of a block as bytes, on the scale of its row.
class FoldTable {
  public:
    // A block outside the span is all zeros, and entry 0 stays 0 under any shift.
    FP4_DEVICE FoldTable(uint32_t scale, uint32_t top_scale)
        : low(__funnelshift_l(0, 0x03020100, scale + FP4_FOLD_SPAN - top_scale)),
          high(__funnelshift_l(0, 0x0C080604, scale + FP4_FOLD_SPAN - top_scale)) {}

    // Values 0 to 3 and 4 to 7 of a word, each plus 128, so that no byte borrows from the next.
    // A code with its sign set picks its entry's top bit, which is 0. So one lookup gives the
    // positive values, and one with the signs flipped the negative ones.
    FP4_DEVICE uint2 biased_bytes(uint32_t word) const {
        uint32_t flipped = word ^ 0x88888888;
        return {FOLD_BIAS + permute(low, high, word) - permute(low, high, flipped),
                FOLD_BIAS + permute(low, high, word >> 16) - permute(low, high, flipped >> 16)};
    }

  private:
    uint32_t low, high;
};

// What a row's integers are multiples of.
FP4_DEVICE float fold_unit(uint32_t top_scale) {
    return __uint_as_float((top_scale - FP4_FOLD_SPAN - 1) << 23);
}

struct alignas(8) FoldedToken {
    float unit;
    int correction; // for the 128 that is added to each weight
};
static_assert(sizeof(FoldedToken) == FP4_FOLD_TOKEN_BYTES);

// The parts of the workspace after the panels.
struct FoldNotes {
    int *fits;
    FoldedToken *tokens;
    uint8_t *top_scales;

    FP4_DEVICE explicit FoldNotes(const Call &call) {
        uint8_t *start = panels_of(call, 1, 0, 0, WIDE_STEP_BYTES);
        fits = reinterpret_cast<int *>(start);
        tokens = reinterpret_cast<FoldedToken *>(start + FP4_FOLD_HEADER_BYTES);
        top_scales = reinterpret_cast<uint8_t *>(tokens + call.token_tiles * call.tiling.tokens);
    }
};

// The scales of a row's nonzero blocks.
struct ScaleRange {
    uint32_t least = 255, most = 0;

    FP4_DEVICE void add(uint32_t scale) {
        least = min(least, scale);
        most = max(most, scale);
    }
    FP4_DEVICE ScaleRange of_warp() const {
        return {__reduce_min_sync(~0U, least), __reduce_max_sync(~0U, most)};
    }
    FP4_DEVICE bool fits() const {
        return most <= least + FP4_FOLD_SPAN && least >= FP4_FOLD_LEAST_SCALE &&
               most <= FP4_FOLD_MOST_SCALE;
    }
    FP4_DEVICE uint32_t top() const { return max(most, FP4_FOLD_LEAST_SCALE); }
};

// The state word is set by any row that does not fit. The last kernel of the call clears it.
FP4_DEVICE volatile int &misfit_flag(const Call &call) {
    return *static_cast<volatile int *>(call.args.state);
}

// One warp. The codes are read only if the scales alone do not fit, and only as far as needed.
FP4_DEVICE ScaleRange weight_range(const Call &call, int col) {
    int blocks = call.k / Mx::BLOCK;
    const uint8_t *scales = call.args.b[0].scales + int64_t(col) * blocks;
    ScaleRange all;
#pragma unroll 4
    for (int pair = lane(); pair < blocks / 2; pair += WARP) {
        uint32_t two = reinterpret_cast<const uint16_t *>(scales)[pair];
        all.add(two & 0xFF);
        all.add(two >> 8);
    }
    all = all.of_warp();
    if (all.fits() || all.most == 255)
        return all;

    const auto *codes =
        reinterpret_cast<const uint4 *>(call.args.b[0].data) + int64_t(col) * blocks;
    ScaleRange nonzero;
    for (int block = lane(); block - lane() < blocks && nonzero.fits(); block += WARP) {
        uint4 words = block < blocks ? codes[block] : uint4{};
        if ((words.x | words.y | words.z | words.w) & 0x77777777)
            nonzero.add(scales[block]);
        nonzero = nonzero.of_warp();
    }
    return nonzero;
}

// A block of 32 values of a token, zeros past the end of K.
struct TokenBlock {
    uint4 values[4] = {};
    uint32_t largest;

    FP4_DEVICE TokenBlock(const Call &call, int token, int block) {
        const auto *row =
            reinterpret_cast<const uint4 *>(call.args.a_bf16 + int64_t(token) * call.k);
        if (Mx::BLOCK * block < call.k) {
#pragma unroll
            for (int word = 0; word < 4; word++)
                values[word] = row[4 * block + word];
        }
        largest = largest_in_block(values);
    }

    FP4_DEVICE uint32_t scale() const {
        return mx_even().scale_byte(largest);
    }

    // Under scale byte 0, everything up to a quarter of 2^-127 rounds to zero.
    FP4_DEVICE bool is_zero() const {
        return largest <= 0x10;
    }
};

// One block of threads, a thread to a block of values. A row of up to 32 blocks a warp is read
// once.
FP4_DEVICE void fold_token(const Call &call, int token) {
    __shared__ uint2 ranges[WARP];
    __shared__ int sums[WARP];
    int warps = int(blockDim.x / WARP);
    int blocks = 4 * call.steps;
    int first = int(threadIdx.x);

    TokenBlock own(call, token, first);
    ScaleRange range;
    if (!own.is_zero())
        range.add(own.scale());
    for (int block = first + int(blockDim.x); block < blocks; block += int(blockDim.x)) {
        TokenBlock later(call, token, block);
        if (!later.is_zero())
            range.add(later.scale());
    }
    range = range.of_warp();
    if (lane() == 0)
        ranges[threadIdx.x / WARP] = {range.least, range.most};
    __syncthreads();
    if (lane() < warps)
        range = {ranges[lane()].x, ranges[lane()].y};
    range = range.of_warp();
    if (!range.fits()) {
        if (first == 0)
            misfit_flag(call) = 1;
        return;
    }

    // Chunks 2 w and 2 w + 1 of a step hold the halves of word w of its four pieces.
    int token_tile = call.by_token_groups.divide(token / 16);
    uint8_t *panels = panels_of(call, 0, token_tile, 0, FP4_STEP);
    int row = token - token_tile * call.tiling.tokens;
    int sum = 0;
    for (int block = first; block - lane() < blocks; block += int(blockDim.x)) {
        if (block != first)
            own = TokenBlock(call, token, block);
        FoldTable table(own.scale(), range.top());
#pragma unroll
        for (int half = 0; half < 2; half++) {
            uint2 a = table.biased_bytes(encode(own.values[2 * half], own.scale()));
            uint2 b = table.biased_bytes(encode(own.values[2 * half + 1], own.scale()));
            uint4 bytes = {a.x ^ FOLD_BIAS, a.y ^ FOLD_BIAS, b.x ^ FOLD_BIAS, b.y ^ FOLD_BIAS};
#pragma unroll
            for (int i = 0; i < 4; i++)
                sum = __dp4a(int(word_of(bytes, i)), 0x01010101, sum);
            bytes = transpose_across(bytes, 1);
            if (block < blocks)
                *reinterpret_cast<uint4 *>(panels +
                                           int64_t(block / 4) * call.tiling.tokens * FP4_STEP +
                                           panel_offset(row, 4 * half + quad_lane())) = bytes;
        }
    }
    sum = __reduce_add_sync(~0U, sum);
    if (lane() == 0)
        sums[threadIdx.x / WARP] = sum;
    __syncthreads();
    sum = __reduce_add_sync(~0U, lane() < warps ? sums[lane()] : 0);
    if (first == 0)
        FoldNotes(call).tokens[token] = {fold_unit(range.top()), int(uint32_t(-sum) * 128)};
}

} // namespace fp4

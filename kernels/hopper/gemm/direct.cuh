// The mma.sync main loop that loads both operands from global memory straight into registers, and
// the loads that its steps choose among. A piece is what a lane holds of one row in a step of K: 32
// codes and their scales.
#pragma once

#include "kernels/cuda/formats/layouts.cuh"
#include "kernels/cuda/formats/quantize.cuh"
#include "kernels/hopper/parts/warp_tile.cuh"

namespace fp4 {

namespace direct {
inline constexpr fp4_parameter
    TOKENS = {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 3, {8, 16, 32}},
    WARPS = {"warps", "warps of a block, which share K", FP4_BY_SHAPE, 4, {1, 2, 4, 8}};
}

constexpr int DIRECT_ROWS = 2; // tiles of 16 weight rows in a warp

// A lane's piece in a step. Past the end of K, where it is not `live`, every load gives zeros.
struct PieceIndex {
    int step, index;
    bool live;

    FP4_DEVICE PieceIndex(const Call &call, int step)
        : step(step), index(4 * step + quad_lane()), live(32 * index < call.k) {}

    template <class T>
    FP4_DEVICE T load(const void *base, int64_t offset) const {
        return live ? *reinterpret_cast<const T *>(static_cast<const uint8_t *>(base) + offset)
                    : T{};
    }
};

// `row` counts through all batches.
FP4_DEVICE uint4 load_plain_codes(const Call &call, const uint8_t *data, int row, PieceIndex at) {
    return at.load<uint4>(data, int64_t(row) * (call.k / 2) + 16 * at.index);
}

FP4_DEVICE uint32_t load_plain_mx_scale(const Call &call, const uint8_t *scales, int row,
                                        PieceIndex at) {
    return at.load<uint8_t>(scales, int64_t(row) * (call.k / Mx::BLOCK) + at.index);
}

FP4_DEVICE Piece load_plain_mx(const Call &call, const fp4_operand &from, int row, PieceIndex at) {
    return {load_plain_codes(call, from.data, row, at),
            load_plain_mx_scale(call, from.scales, row, at)};
}

// A shuffled offset is the lane's, which leaves the loop, plus the step's, which all lanes share.

FP4_DEVICE uint4 load_shuffled_codes(const Call &call, int col, PieceIndex at) {
    return at.load<uint4>(call.args.b[0].shuffled_data +
                              aiter_weight_offset(col, quad_lane(), call.k),
                          aiter_weight_offset(0, 4 * at.step, 0));
}

FP4_DEVICE uint32_t load_shuffled_mx_scale(const Call &call, int col, PieceIndex at) {
    return at.load<uint8_t>(call.args.b[0].shuffled_scales +
                                aiter_scale_offset(col, quad_lane(), call.k),
                            aiter_scale_offset(0, 4 * at.step, 0));
}

FP4_DEVICE Piece load_shuffled_mx(const Call &call, int col, PieceIndex at) {
    return {load_shuffled_codes(call, col, at), load_shuffled_mx_scale(call, col, at)};
}

// Plain codes and blocked scales, of an operand with `rows` rows in a batch.
FP4_DEVICE Piece load_nv(const Call &call, const fp4_operand &from, int batch, int rows, int row,
                         PieceIndex at) {
    int64_t scales = blocked_scale_offset(batch, rows, call.k / Nv::BLOCK, row, 2 * at.index);
    return {load_plain_codes(call, from.data, batch * rows + row, at),
            at.load<uint16_t>(from.shuffled_scales, scales)};
}

// A piece of a token that is already quantized.
template <class Format>
struct PackedActivations {
    Piece piece;

    FP4_DEVICE uint4 word(int index) const { return widen_activations<Format>(piece, index); }
};

// A piece of a token in bf16. It is a whole block, so the lane quantizes it alone.
struct FreshActivations {
    uint4 values[4];

    static FP4_DEVICE FreshActivations load(const Call &call, int token, PieceIndex at) {
        FreshActivations piece;
        int64_t first = 2 * (int64_t(token) * call.k + 32 * at.index);
#pragma unroll
        for (int i = 0; i < 4; i++)
            piece.values[i] = at.load<uint4>(call.args.a_bf16, first + 16 * i);
        return piece;
    }

    // The compiler computes the grid once for the four words.
    FP4_DEVICE uint4 word(int index) const {
        return EvenGrid::of(largest_in_block(values)).pairs(values[index]);
    }
};

// load(product, column, piece index) gives a Piece. Columns are clamped to the last one.
template <class Problem, class Load>
FP4_DEVICE void load_weights(const Call &call, const Place &place, int step, Load load,
                             Piece (&weights)[DIRECT_ROWS][2]) {
    PieceIndex at(call, step);
    at.live &= step < place.end_step;
#pragma unroll
    for (int r = 0; r < DIRECT_ROWS; r++)
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int col = place.col + (place.col_warp * DIRECT_ROWS + r) * Problem::TILE_COLS +
                      Problem::lane_col(half);
            weights[r][half] = load(Problem::product_of(half), min(col, call.n - 1), at);
        }
}

// Sums the warp's part of K, with the weights loaded one step ahead.
// load_activations(token, piece index) gives something with word().
template <class Problem, int TILES, class LoadWeights, class LoadActivations>
FP4_DEVICE WarpSums<DIRECT_ROWS, TILES> multiply_direct(const Call &call, const Place &place,
                                                        LoadWeights load_piece,
                                                        LoadActivations load_activations) {
    WarpSums<DIRECT_ROWS, TILES> sums;
    Piece next[DIRECT_ROWS][2];
    load_weights<Problem>(call, place, place.first_step, load_piece, next);
    await_activations(call);

#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++) {
        PieceIndex at(call, step);
        decltype(load_activations(0, at)) tokens[TILES];
#pragma unroll
        for (int i = 0; i < TILES; i++)
            tokens[i] = load_activations(place.lane_token(call, i), at);
        Piece weights[DIRECT_ROWS][2];
        memcpy(weights, next, sizeof weights);
        load_weights<Problem>(call, place, step + 1, load_piece, next);
        multiply_step(
            sums,
            [&](int r, int word) { return widen_tile<typename Problem::Format>(weights[r], word); },
            [&](int i, int word) { return tokens[i].word(word); });
    }
    return sums;
}

// mxfp4-mm with the weights from their shuffled layouts, and A quantized on the way.
template <int TILES>
FP4_DEVICE WarpSums<DIRECT_ROWS, TILES> multiply_fused(const Call &call, const Place &place) {
    return multiply_direct<MxMm, TILES>(
        call, place,
        [&](int /*product*/, int col, PieceIndex at) { return load_shuffled_mx(call, col, at); },
        [&](int token, PieceIndex at) { return FreshActivations::load(call, token, at); });
}

// One NVFP4 product, or two that share A.
template <class Problem, int TILES>
FP4_DEVICE WarpSums<DIRECT_ROWS, TILES> multiply_nv(const Call &call, const Place &place) {
    return multiply_direct<Problem, TILES>(
        call, place,
        [&](int product, int col, PieceIndex at) {
            return load_nv(call, call.args.b[product], place.batch, call.n, col, at);
        },
        [&](int token, PieceIndex at) {
            return PackedActivations<Nv>{
                load_nv(call, call.args.a, place.batch, call.m, token, at)};
        });
}

// The `launch` of a step that has one kernel, from its instances for direct::TOKENS.
template <Kernel FOR_8, Kernel FOR_16, Kernel FOR_32>
fp4_status launch_direct(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    Kernel kernel = instance_for<8, 16, 32>(call.tiling.tokens, []<int TOKENS>(Size<TOKENS>) {
        return TOKENS == 8 ? FOR_8 : TOKENS == 16 ? FOR_16 : FOR_32;
    });
    return launch_tiles(plan, call, kernel, Stage::FIRST, error);
}

} // namespace fp4

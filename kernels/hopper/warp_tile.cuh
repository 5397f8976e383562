// A warp's sums on mma.sync: ROWS tiles of 16 weight rows by TILES tiles of 8 tokens.
//
// K may be taken in any order that both operands share. So in each step of 128, lane t of a quad
// takes the whole piece t of its rows: one 16-byte load, one block of scale, and no shuffles.
#pragma once

#include "kernels/hopper/tile_sums.cuh"

namespace fp4 {

// The left operands of a word's two instructions, from the widened words of both halves.
FP4_DEVICE uint4 first_operand(uint4 top, uint4 bottom) {
    return {top.x, bottom.x, top.y, bottom.y};
}
FP4_DEVICE uint4 second_operand(uint4 top, uint4 bottom) {
    return {top.z, bottom.z, top.w, bottom.w};
}

template <class Problem, int ROWS, int TILES>
struct WarpTile {
    using Weights = Piece[ROWS][2];
    float sums[ROWS][TILES][4] = {};

    // One step. activations(tile, word) gives a widened word of this lane's piece of its token.
    template <class Activations>
    FP4_DEVICE void multiply(const Weights &weights, Activations activations) {
#pragma unroll
        for (int word = 0; word < 4; word++) {
            uint4 right[TILES];
#pragma unroll
            for (int i = 0; i < TILES; i++)
                right[i] = activations(i, word);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                uint4 top = widen_weights<typename Problem::Format>(weights[r][0], word);
                uint4 bottom = widen_weights<typename Problem::Format>(weights[r][1], word);
#pragma unroll
                for (int i = 0; i < TILES; i++)
                    mma(sums[r][i], first_operand(top, bottom), right[i].x, right[i].y);
#pragma unroll
                for (int i = 0; i < TILES; i++)
                    mma(sums[r][i], second_operand(top, bottom), right[i].z, right[i].w);
            }
        }
    }

    FP4_DEVICE TileSums<Problem> publish(const Call &call, const Place &place) const {
        TileSums<Problem> tile(call, place);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            tile.put(place.col_warp * ROWS + r, sums[r]);
        return tile;
    }
};

} // namespace fp4

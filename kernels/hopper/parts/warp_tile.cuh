// A warp's step on mma.sync.
//
// K may be taken in any order that both operands share. So in each step of 128, lane t of a quad
// takes the whole piece t of its rows: one 16-byte load, one block of scale, and no shuffles.
#pragma once

#include "kernels/hopper/parts/partial_sums.cuh"

namespace fp4 {

// The left operands of two instructions. In bf16, one word of both halves of a tile makes them.
struct OperandPair {
    uint4 first, second;
};

template <class Format>
FP4_DEVICE OperandPair widen_tile(const Piece (&halves)[2], int word) {
    uint4 top = widen_weights<Format>(halves[0], word);
    uint4 bottom = widen_weights<Format>(halves[1], word);
    return {{top.x, bottom.x, top.y, bottom.y}, {top.z, bottom.z, top.w, bottom.w}};
}

// weights(tile, word) gives an OperandPair, and activations(tile, word) a widened word of this
// lane's piece of its token.
template <int ROWS, int TILES, class Weights, class Activations>
FP4_DEVICE void multiply_step(WarpSums<ROWS, TILES> &sums, Weights weights,
                              Activations activations) {
#pragma unroll
    for (int word = 0; word < 4; word++) {
        uint4 right[TILES];
#pragma unroll
        for (int i = 0; i < TILES; i++)
            right[i] = activations(i, word);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            OperandPair left = weights(r, word);
#pragma unroll
            for (int i = 0; i < TILES; i++)
                mma(sums.values[r][i], left.first, right[i].x, right[i].y);
#pragma unroll
            for (int i = 0; i < TILES; i++)
                mma(sums.values[r][i], left.second, right[i].z, right[i].w);
        }
    }
}

} // namespace fp4

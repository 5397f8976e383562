// A warp's MXFP4 step on mma.sync with the tokens as the 16-row operand. Columns then come in
// eights, and a lane's sums are neighbours in C. The order of K is that of warp_tile.cuh.
//
// Shared memory holds A as whole operands: for each word of a pair of tokens, one for the word's
// first instruction, and `apart` bytes on, one for its second.
#pragma once

#include "kernels/hopper/parts/activations.cuh"

namespace fp4 {

// Quantizes the same word of both tokens. The whole warp calls it.
FP4_DEVICE void share_word(const uint4 (&values)[2], uint32_t to, int apart) {
    uint4 top = values[0];
    uint4 bottom = values[1];
    round_in_quads(top, bottom);
    store_shared(to, uint4{top.x, bottom.x, top.y, bottom.y});
    store_shared(to + apart, uint4{top.z, bottom.z, top.w, bottom.w});
}

// `piece` is where the lane's first word of A is. weights(tile, word) gives a widened word.
template <int WIDE, class Weights>
FP4_DEVICE void multiply_token_rows(float (&sums)[WIDE][4], uint32_t piece, int apart,
                                    Weights weights) {
#pragma unroll
    for (int word = 0; word < 4; word++) {
        auto first = load_shared<uint4>(piece ^ 16 * word);
        auto second = load_shared<uint4>((piece ^ 16 * word) + apart);
#pragma unroll
        for (int j = 0; j < WIDE; j++) {
            uint4 right = weights(j, word);
            mma(sums[j], first, right.x, right.y);
            mma(sums[j], second, right.z, right.w);
        }
    }
}

} // namespace fp4

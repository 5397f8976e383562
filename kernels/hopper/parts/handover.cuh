// Sums that one block of a stream-K kernel hands to another: warp to warp, through global memory,
// behind a flag.
#pragma once

#include "kernels/cuda/isa/accesses.cuh"

namespace fp4 {

template <int TILES>
struct Handover {
    uint32_t *flag;
    float4 *tiles; // this lane's part of the first

    FP4_DEVICE void give(const float (&sums)[TILES][4]) const {
#pragma unroll
        for (int i = 0; i < TILES; i++)
            tiles[i * WARP] = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
        raise_flag(flag);
    }

    // After await_flag.
    FP4_DEVICE void add_to(float (&sums)[TILES][4]) const {
#pragma unroll
        for (int i = 0; i < TILES; i++) {
            float4 part = __ldcg(tiles + i * WARP);
            sums[i][0] += part.x;
            sums[i][1] += part.y;
            sums[i][2] += part.z;
            sums[i][3] += part.w;
        }
    }
};

} // namespace fp4

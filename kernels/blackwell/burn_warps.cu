// The arithmetic floor on sm_120: independent chains of multiplies on registers.
// Built for sm_120a.
#include "kernels/blackwell/burn.h"
#include "kernels/blackwell/warp_tiles.cuh"

using namespace fp4::blackwell;

constexpr int WARPS = 16, CHAINS = 8;

static FP4_DEVICE void multiply_zeros(const int &rounds) {
    uint32_t zeros[4] = {};
    float sums[CHAINS][4] = {};
    FP4_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i][0] = float(i); // or the compiler would merge the chains
    for (int round = 0; round < rounds; round++) {
        FP4_UNROLL
        for (auto &chain : sums)
            warp_multiply<FP4_NVFP4>(chain, zeros, 0, 0, 0, 0);
    }
    FP4_UNROLL
    for (auto &chain : sums)
        if (chain[0] < 0) // never, but the compiler cannot know
            shared_at<float>(dynamic_shared()) = chain[0];
}

FP4_KERNEL(burn, WARPS *WARP, int, multiply_zeros);

#ifndef __CUDACC__
const void *fp4_burn_warps_kernel() {
    return burn.on_card ? *burn.on_card : nullptr;
}

fp4_status fp4_burn_warps(fp4_device *device, int rounds, double *operations, fp4_error *error) {
    *operations = 2.0 * 16 * 8 * SLICE * CHAINS * WARPS * rounds * device->units;
    return burn.queue(
        device, rounds,
        {.grid = {device->units}, .shared_bytes = SM120_SHARED_BYTES, .stream = device->stream},
        error);
}
#endif

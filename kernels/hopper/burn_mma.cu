// The arithmetic floor before Hopper: a kernel of nothing but mma.sync.
#include "kernels/cuda/isa/arithmetic.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/burn.h"

using namespace fp4;

namespace {

constexpr int THREADS = 256;

__device__ int sink;

constexpr int CHAINS = 8;

template <class Sum>
__global__ void burn(int rounds) {
    Sum sums[CHAINS][4] = {};
    for (int i = 0; i < CHAINS; i++)
        sums[i][0] = Sum(i); // or the compiler would merge the chains
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (auto &chain : sums)
            mma(chain, uint4{}, 0, 0);
    for (auto &chain : sums)
        if (chain[0] < 0)
            sink = 1;
}

} // namespace

fp4_status fp4_hopper_burn_mma(fp4_device *device, int int8, double *operations, fp4_error *error) {
    constexpr int ROUNDS = 2048;
    int64_t blocks = int64_t(2) * device->units;
    double per_warp = 2.0 * 16 * 8 * (int8 ? 32 : 16) * CHAINS * ROUNDS;
    *operations = per_warp * double(blocks) * THREADS / WARP;
    return launch_kernel(device, int8 ? burn<int> : burn<float>, ROUNDS,
                         {.grid = {blocks}, .threads = THREADS, .stream = device->stream}, error);
}

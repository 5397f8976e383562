// The arithmetic floor on Hopper: a kernel of nothing but wgmma. Its operands are zero, so it
// draws little power and keeps the top clock, which no real product does.
// Built for sm_90a.
#include "kernels/hopper/burn.h"
#include "kernels/hopper/isa/wgmma.cuh"

using namespace fp4;

namespace {

constexpr int GROUPS = 2;
constexpr int PANEL_BYTES = 256 * PANEL_ROW_BYTES;
constexpr int CHAIN = 8;

__device__ int sink;

template <class Sum, int TILES>
__global__ void __launch_bounds__(GROUPS *WARPGROUP) burn(int rounds) {
    for (uint32_t i = threadIdx.x * 16; i < PANEL_BYTES; i += blockDim.x * 16)
        shared_at<uint4>(dynamic_shared() + i) = uint4{};
    publish_shared();
    __syncthreads();

    PanelCursor panel = PanelCursor::at(dynamic_shared());
    uint4 zeros = shared_at<uint4>(dynamic_shared());
    Sum sums[TILES][4] = {};
    pin(sums);
    for (int round = 0; round < rounds; round++) {
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < CHAIN; i++) {
            if constexpr (TILES == 32)
                wgmma(sums, panel, panel);
            else
                wgmma(sums, zeros, panel);
        }
        wgmma_commit();
        wgmma_wait<1>();
    }
    wgmma_wait<0>();
    pin(sums);
    if (sums[0][0] != 0)
        sink = 1;
}

} // namespace

fp4_status fp4_hopper_burn_wgmma(fp4_device *device, int int8, double *operations,
                                 fp4_error *error) {
    int rounds = 512;
    void (*kernel)(int) = int8 ? burn<int, 32> : burn<float, 16>;
    double per_instruction = 2.0 * 64 * (int8 ? 256 * 32 : 128 * 16);
    *operations = per_instruction * CHAIN * rounds * GROUPS * device->units;
    fp4_launch launch = {.kernel = reinterpret_cast<const void *>(kernel),
                         .parameters = &rounds,
                         .grid = {device->units},
                         .threads = GROUPS * WARPGROUP,
                         .shared_bytes = int(device->shared_bytes), // one block on each SM
                         .stream = device->stream};
    return device->runtime->launch(device, &launch, error);
}

// The weight-only kernel for packed weights on mma.sync, which serves any NVIDIA card.
// Built for sm_80 sm_90a ptx_90.
#include "kernels/hopper/weight_only/staged.cuh"

using namespace fp4;

namespace {

template <class Format, int TOKENS>
__global__ void __launch_bounds__(FP4_MOST_WARPS *WARP, 1)
    multiply_staged(const __grid_constant__ WarpCall call) {
    WarpPlace warp(call.tiling.cols);
    int col = int(blockIdx.x) * call.tiling.cols, token = int(blockIdx.y) * TOKENS;
    StagedLoop<Format, TOKENS> loop(
        call.tiling.cols, call.tiling.along,
        {.weights = call.weights + col / FP4_STRIP_ROWS * fp4_strip_bytes(Format::BLOCK, call.k),
         .a = call.a + int64_t(token) * call.k,
         .strips = (call.n - col) / FP4_STRIP_ROWS,
         .tokens = call.m - token,
         .k = call.k});
    if (!call.constant_weights)
        wait_for_predecessor();
    loop.start_weights();
    await_operands();
    loop.start_activations();
    WarpOutput output(call, col + warp.place * FP4_WARP_COLS);

    float sums[WARP_STRIPS][TOKENS / 8][4] = {};
    loop.run(warp, sums);
    add_turns(sums, warp, call.tiling.along);
    if (warp.turn == 0)
        output.store(sums, token);
}

} // namespace

fp4_status fp4_launch_staged(const fp4_linear_launch *launch, fp4_error *error) {
    auto kernel = for_format(launch->format, [&]<class Format>(Format) {
        return instance_for<FP4_STAGED_TOKENS>(launch->tiling.tokens, []<int TOKENS>(Size<TOKENS>) {
            return multiply_staged<Format, TOKENS>;
        });
    });
    return launch_warps(*launch, kernel, launch->args->packed, nullptr, packed_columns(*launch),
                        error);
}

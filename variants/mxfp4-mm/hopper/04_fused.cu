// One launch: a lane loads a whole block of A in bf16 and rounds it to the MXFP4 grid in
// registers, without ever making codes. That saves a launch and a trip through memory, but every
// 32 columns quantize A again, so it pays only while K is short. Any shape.
#include "kernels/hopper/direct.cuh"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto sums = multiply_fused<TILES>(call, place);
    add_in_block(call, place, sums, Output<MxMm>(call, place));
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    Kernel kernel = for_tokens<1, 2, 4>(
        call.tiling.tokens, []<int TILES>(Tiles<TILES>) -> Kernel { return multiply<TILES>; });
    return launch_tiles(plan, call, kernel, Stage::FIRST, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/04_fused",
    .idea = "quantize A inside the GEMM, in one launch",
    .parameters = {FP4_DIRECT_PARAMETERS},
    .plan = fp4_plan_direct,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

// One launch and no workspace. Each instruction takes 8 rows of B1 and the same 8 of B2, so both
// products share each load of A, and the gate is the epilogue. Any shape.
#include "kernels/hopper/direct.cuh"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto sums = multiply_nv<NvDual, TILES>(call, place);
    add_in_block(call, place, sums, Output<NvDual>(call, place));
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
    .name = "nvfp4-dual/hopper/02_fused",
    .idea = "both products in one kernel, with the gate as its epilogue",
    .parameters = {FP4_DIRECT_PARAMETERS},
    .plan = fp4_plan_direct,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

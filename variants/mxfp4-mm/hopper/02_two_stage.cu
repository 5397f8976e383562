// Tensor cores. Builds on 01_plain. New: one kernel quantizes A to MXFP4, and a second, which
// programmatic dependent launch starts early, dequantizes both operands to bf16 in registers and
// multiplies with mma.sync. B and its scales are read as plain rows. Any shape.
#include "kernels/hopper/gemm/direct.cuh"
#include "kernels/hopper/gemm/two_stage.cuh"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto weights = [&](int /*product*/, int col, PieceIndex at) {
        return load_plain_mx(call, call.args.b[0], col, at);
    };
    auto activations = [&](int token, PieceIndex at) {
        return PackedActivations<Mx>{load_plain_mx(call, call.args.a, token, at)};
    };
    auto sums = multiply_direct<MxMm, TILES>(call, place, weights, activations);
    add_in_block(call, place, sums, Output<MxMm>(call, place));
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    plan->workspace_bytes = packed_a_bytes(plan);
    return fp4_plan_direct(plan, choices, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(quantize_a(plan, &call, error));
    Kernel kernel = instance_for<8, 16, 32>(
        call.tiling.tokens, []<int TOKENS>(Size<TOKENS>) { return multiply<TOKENS / 8>; });
    return launch_tiles(plan, call, kernel, Stage::LATER, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/02_two_stage",
    .idea = "quantize A in one kernel, multiply on tensor cores in a second",
    .parameters = {direct::TOKENS, direct::WARPS, OVERLAP},
    .plan = by_rule<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "01_plain",
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

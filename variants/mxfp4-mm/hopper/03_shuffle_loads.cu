// Coalesced loads. Builds on 02_two_stage. New: B and its scales come from the shuffled layouts,
// where a warp's step is two runs of 1024 bytes and one tile of scales; plain rows scatter it over
// 64 places. Each is an option, so that its gain shows. Any shape.
#include "kernels/hopper/gemm/direct.cuh"
#include "kernels/hopper/gemm/two_stage.cuh"

using namespace fp4;

namespace {

enum Layout { PLAIN, SHUFFLED };

template <int TILES, Layout CODES, Layout SCALES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto weights = [&](int /*product*/, int col, PieceIndex at) {
        const fp4_operand &b = call.args.b[0];
        return Piece{CODES == SHUFFLED ? load_shuffled_codes(call, col, at)
                                       : load_plain_codes(call, b.data, col, at),
                     SCALES == SHUFFLED ? load_shuffled_mx_scale(call, col, at)
                                        : load_plain_mx_scale(call, b.scales, col, at)};
    };
    auto activations = [&](int token, PieceIndex at) {
        return PackedActivations<Mx>{load_plain_mx(call, call.args.a, token, at)};
    };
    auto sums = multiply_direct<MxMm, TILES>(call, place, weights, activations);
    add_in_block(call, place, sums, Output<MxMm>(call, place));
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_tiling tiling = fp4_direct_tiling(plan, 1, 1, choices);
    tiling.options = 2 * fp4_chosen(choices, "weight_tiles") + fp4_chosen(choices, "scale_tiles");
    plan->workspace_bytes = packed_a_bytes(plan);
    return fp4_tiling_adopt(plan, tiling, FP4_DIRECT_THREADS, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(quantize_a(plan, &call, error));
    Kernel kernel = instance_for<8, 16, 32>(call.tiling.tokens, [&]<int TOKENS>(Size<TOKENS>) {
        return instance_for<0, 1, 2, 3>(call.tiling.options, []<int OPTIONS>(Size<OPTIONS>) {
            return multiply<TOKENS / 8, Layout(OPTIONS / 2), Layout(OPTIONS % 2)>;
        });
    });
    return launch_tiles(plan, call, kernel, Stage::LATER, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/03_shuffle_loads",
    .idea = "read B and its scales as whole contiguous tiles",
    .parameters = {direct::TOKENS,
                   direct::WARPS,
                   OVERLAP,
                   {"weight_tiles", "read B from aiter-weight", 1, 2, {0, 1}},
                   {"scale_tiles", "read B's scales from aiter-scales", 1, 2, {0, 1}}},
    .plan = by_rule<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "02_two_stage",
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

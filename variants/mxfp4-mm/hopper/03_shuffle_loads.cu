// The two stages, with B and its scales read from the shuffled layouts. A warp's step is then two
// runs of 1024 bytes and one tile of scales, where plain rows scatter it over 64 places. Each is an
// option, so that its gain shows. Any shape.
#include "kernels/hopper/direct.cuh"
#include "kernels/hopper/two_stage.cuh"

using namespace fp4;

namespace {

enum { WEIGHT_TILES = FP4_DIRECT_PARAMETER_COUNT, SCALE_TILES };

template <int TILES, bool TILED_WEIGHTS, bool TILED_SCALES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto weights = [&](int /*product*/, int col, PieceIndex at) {
        const fp4_operand &b = call.args.b[0];
        return Piece{TILED_WEIGHTS ? load_shuffled_codes(call, col, at)
                                   : load_plain_codes(call, b.data, col, at),
                     TILED_SCALES ? load_shuffled_mx_scale(call, col, at)
                                  : load_plain_mx_scale(call, b.scales, col, at)};
    };
    auto activations = [&](int token, PieceIndex at) {
        return PackedActivations<Mx>{load_plain_mx(call, call.args.a, token, at)};
    };
    auto sums = multiply_direct<MxMm, TILES>(call, place, weights, activations);
    add_in_block(call, place, sums, Output<MxMm>(call, place));
}

fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int *values = config->values;
    fp4_tiling tiling = fp4_direct_tiling(plan, 1, 1, config);
    tiling.options = 2 * values[WEIGHT_TILES] + values[SCALE_TILES];
    plan->workspace_bytes = packed_a_bytes(plan);
    return fp4_tiling_adopt(plan, tiling, FP4_DIRECT_THREADS, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(quantize_a(plan, &call, error));
    Kernel kernel = for_tokens<1, 2, 4>(call.tiling.tokens, [&]<int TILES>(Tiles<TILES>) -> Kernel {
        Kernel by_options[] = {multiply<TILES, false, false>, multiply<TILES, false, true>,
                               multiply<TILES, true, false>, multiply<TILES, true, true>};
        return by_options[call.tiling.options];
    });
    return launch_tiles(plan, call, kernel, Stage::LATER, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/03_shuffle_loads",
    .idea = "read B and its scales as whole contiguous tiles",
    .parameters = {FP4_DIRECT_PARAMETERS,
                   {"weight_tiles", "read B from aiter-weight", 1, 2, {0, 1}},
                   {"scale_tiles", "read B's scales from aiter-scales", 1, 2, {0, 1}}},
    .plan = plan,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

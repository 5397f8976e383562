// For sm_80 to sm_89, which have no wgmma or TMA: nvfp4-dual's 02_fused with one product. Both
// operands go from global memory into registers, are dequantized there, and meet in mma.sync. A's
// scales are read as plain rows, which spares an operator the kernel that blocks them. Any shape.
#include "kernels/hopper/gemm/direct.cuh"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto weights = [&](int /*product*/, int col, PieceIndex at) {
        return load_nv(call, call.args.b[0], place.batch, call.n, col, at);
    };
    auto activations = [&](int token, PieceIndex at) {
        int row = place.batch * call.m + token;
        int64_t scales = int64_t(row) * (call.k / Nv::BLOCK) + 2 * at.index;
        return PackedActivations<Nv>{{load_plain_codes(call, call.args.a.data, row, at),
                                      at.load<uint16_t>(call.args.a.scales, scales)}};
    };
    auto sums = multiply_direct<NvGemm, TILES>(call, place, weights, activations);
    add_in_block(call, place, sums, Output<NvGemm>(call, place));
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/05_direct",
    .idea = "mma.sync on operands dequantized in registers, for cards before Hopper",
    .parameters = {direct::TOKENS, direct::WARPS, OVERLAP},
    .plan = by_rule<fp4_plan_direct>,
    .launch = launch_direct<multiply<1>, multiply<2>, multiply<4>>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

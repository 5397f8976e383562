// One launch. Builds on 03_shuffle_loads. New: a lane loads a whole block of A in bf16 and rounds
// it to the MXFP4 grid in registers, without ever making codes. That saves a launch and a trip
// through memory, but every 32 columns quantize A again, so it pays only while K is short. Any
// shape.
#include "kernels/hopper/gemm/direct.cuh"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto sums = multiply_fused<TILES>(call, place);
    add_in_block(call, place, sums, Output<MxMm>(call, place));
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/04_fused",
    .idea = "quantize A inside the GEMM, in one launch",
    .parameters = {direct::TOKENS, direct::WARPS, OVERLAP},
    .plan = by_rule<fp4_plan_direct>,
    .launch = launch_direct<multiply<1>, multiply<2>, multiply<4>>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "03_shuffle_loads",
    .regime = FP4_SHORT_K,
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

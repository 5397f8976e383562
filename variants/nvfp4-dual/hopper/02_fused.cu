// The gate as the epilogue. Builds on 01_unfused. New: each instruction takes 8 rows of B1 and the
// same 8 of B2, so both products share each load of A, in one launch with no workspace. Any shape.
#include "kernels/hopper/gemm/direct.cuh"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto sums = multiply_nv<NvDual, TILES>(call, place);
    add_in_block(call, place, sums, Output<NvDual>(call, place));
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/02_fused",
    .idea = "both products in one kernel, with the gate as its epilogue",
    .parameters = {direct::TOKENS, direct::WARPS, OVERLAP},
    .plan = by_rule<fp4_plan_direct>,
    .launch = launch_direct<multiply<1>, multiply<2>, multiply<4>>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "01_unfused",
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

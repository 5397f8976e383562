// The start of the ladder, in three launches: each product goes into an f32 workspace, and a third
// kernel applies the factors and the gate. The GEMM dequantizes both operands in registers and
// multiplies with mma.sync. Any shape.
#include "kernels/hopper/gemm/direct.cuh"
#include "kernels/hopper/gemm/gate_kernel.h"

using namespace fp4;

namespace {

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto store = [&](const Fragment &fragment, int half, int second_token, float sum) {
        int token = place.token + 8 * fragment.token_tile + 2 * quad_lane() + second_token;
        int col = place.col + NvGemm::TILE_COLS * fragment.tile + NvGemm::lane_col(half);
        int64_t index = int64_t(place.batch * call.m + token) * call.n + col;
        if (token < call.m && col < call.n)
            static_cast<float *>(call.args.workspace)[index] = sum;
    };
    add_in_block(call, place, multiply_nv<NvGemm, TILES>(call, place),
                 [&](const Fragment &fragment) {
                     store(fragment, 0, 0, fragment.sums.x);
                     store(fragment, 0, 1, fragment.sums.y);
                     store(fragment, 1, 0, fragment.sums.z);
                     store(fragment, 1, 1, fragment.sums.w);
                 });
}

int64_t outputs(const fp4_plan *plan) {
    return plan->task.shape.l * plan->task.shape.m * plan->task.shape.n;
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_tiling tiling = fp4_direct_tiling(plan, 1, 1, choices);
    plan->workspace_bytes = 2 * outputs(plan) * int64_t(sizeof(float));
    return fp4_tiling_adopt(plan, tiling, FP4_DIRECT_THREADS, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    Kernel kernel = instance_for<8, 16, 32>(
        call.tiling.tokens, []<int TOKENS>(Size<TOKENS>) { return multiply<TOKENS / 8>; });
    auto *sums = static_cast<float *>(args->workspace);
    FP4_TRY(launch_tiles(plan, call, kernel, Stage::FIRST, error));
    call.args.b[0] = args->b[1];
    call.args.workspace = sums + outputs(plan);
    FP4_TRY(launch_tiles(plan, call, kernel, Stage::LATER, error));
    return fp4_launch_gate(plan, args, sums, call.n, outputs(plan), error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/01_unfused",
    .idea = "two tensor-core GEMMs into f32, then a gate kernel",
    .parameters = {direct::TOKENS, direct::WARPS, OVERLAP},
    .plan = by_rule<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

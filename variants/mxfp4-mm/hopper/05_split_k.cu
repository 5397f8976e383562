// The fused kernel with K split among blocks, for shapes with too few tiles to fill the card.
// Each block leaves f32 sums in the workspace and counts itself in. The last of a tile adds them
// all in ascending order, so the result does not depend on who came last. Any shape.
#include "kernels/hopper/direct.cuh"

using namespace fp4;

namespace {

enum { TOKENS, WARPS, OVERLAP, SPLIT };

// True in the block that completes its tile. The counter wraps to zero, ready for the next call.
FP4_DEVICE bool count_in(const Call &call, const Place &place) {
    __threadfence();
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        unsigned others = call.tiling.block_parts - 1;
        int64_t tile = int64_t(place.token_tile) * gridDim.y + blockIdx.y;
        last = atomicInc(static_cast<unsigned *>(call.args.state) + tile, others) == others;
        __threadfence();
    }
    return __syncthreads_or(last);
}

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    auto partial = [&](int part, int64_t index) {
        return static_cast<float4 *>(call.args.workspace) +
               (int64_t(part) * call.m * call.n + index) / 4;
    };
    multiply_fused<TILES>(call, place).reduce([&](int64_t index, const float4(&sums)[1]) {
        *partial(place.block_part, index) = sums[0];
    });
    if (!count_in(call, place))
        return;

    Output<MxMm> output(call);
    for_each_quad(call, place, 1, 0, [&](int token, int col) {
        int64_t index = output_index(call, place, token, col);
        float4 sums[1] = {};
#pragma unroll 4
        for (int part = 0; part < call.tiling.block_parts; part++)
            sums[0] = sums[0] + __ldcg(partial(part, index));
        output(index, sums);
    });
}

fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int *values = config->values;
    int split = 2;
    while (split < 16 && 8 * split <= fp4_steps(plan) &&
           split * fp4_tiles(plan, 16, 32) < int64_t(2) * plan->device->units)
        split *= 2;
    split = fp4_settle(&values[SPLIT], split);
    fp4_tiling tiling = fp4_direct_tiling(plan, 1, split, &values[TOKENS], &values[WARPS]);
    tiling.overlap = values[OVERLAP];
    plan->workspace_bytes =
        split * plan->task.shape.m * plan->task.shape.n * int64_t(sizeof(float));
    plan->state_bytes = fp4_tiles(plan, tiling.tokens, tiling.cols) * int64_t(sizeof(unsigned));
    return fp4_tiling_adopt(plan, tiling, FP4_DIRECT_THREADS, error);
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
    .name = "mxfp4-mm/hopper/05_split_k",
    .idea = "split K among blocks, and add their f32 sums in a fixed order",
    .parameters = {FP4_DIRECT_PARAMETERS,
                   {"split", "blocks that share K", FP4_BY_SHAPE, 6, {2, 4, 7, 8, 14, 16}}},
    .plan = plan,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

// Split-K, for shapes with too few tiles to fill the SMs. Builds on 04_fused. New: several blocks
// share a tile. Each leaves f32 sums in the workspace and increments a counter. The last adds them
// all in ascending order, so the result does not depend on which came last. Any shape.
#include "kernels/hopper/gemm/direct.cuh"

using namespace fp4;

namespace {

// True in the block that completes its tile. The counter wraps to zero, ready for the next call.
FP4_DEVICE bool count_in(const Call &call, int64_t tile) {
    __threadfence();
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        unsigned others = call.tiling.block_parts - 1;
        last = atomicInc(static_cast<unsigned *>(call.args.state) + tile, others) == others;
        __threadfence();
    }
    return __syncthreads_or(last);
}

template <int TILES>
__global__ void __launch_bounds__(FP4_DIRECT_THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    constexpr int FRAGMENTS = DIRECT_ROWS * TILES;
    int64_t tile = int64_t(place.token_tile) * gridDim.y + blockIdx.y;
    float4 *parts = static_cast<float4 *>(call.args.workspace) +
                    tile * call.tiling.block_parts * FRAGMENTS * WARP + lane();
    add_in_block(call, place, multiply_fused<TILES>(call, place), [&](const Fragment &fragment) {
        int index = fragment.tile * TILES + fragment.token_tile;
        parts[(place.block_part * FRAGMENTS + index) * WARP] = fragment.sums;
    });
    if (!count_in(call, tile))
        return;

    Output<MxMm> output(call, place);
    for (int index = place.warp; index < FRAGMENTS; index += place.warps) {
        float4 total = {};
#pragma unroll 4
        for (int part = 0; part < call.tiling.block_parts; part++)
            total = total + __ldcg(&parts[(part * FRAGMENTS + index) * WARP]);
        output({index / TILES, index % TILES, total});
    }
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    int split = 2;
    while (split < 16 && 8 * split <= fp4_steps(plan) &&
           split * fp4_tiles(plan, 16, 32) < int64_t(2) * plan->device->units)
        split *= 2;
    split = fp4_settle(choices, "split", split);
    fp4_tiling tiling = fp4_direct_tiling(plan, 1, split, choices);
    int64_t tiles = fp4_tiles(plan, tiling.tokens, tiling.cols);
    plan->workspace_bytes = tiles * split * tiling.tokens * tiling.cols * int64_t(sizeof(float));
    plan->state_bytes = tiles * int64_t(sizeof(unsigned));
    return fp4_tiling_adopt(plan, tiling, FP4_DIRECT_THREADS, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/05_split_k",
    .idea = "split K among blocks, and add their f32 sums in a fixed order",
    .parameters = {direct::TOKENS,
                   direct::WARPS,
                   OVERLAP,
                   {"split", "blocks that share K", FP4_BY_SHAPE, 6, {2, 4, 7, 8, 14, 16}}},
    .plan = by_rule<plan>,
    .launch = launch_direct<multiply<1>, multiply<2>, multiply<4>>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "04_fused",
    .regime = FP4_LONG_K,
    .kernel = "kernels/hopper/gemm/direct.cuh: multiply_direct",
};

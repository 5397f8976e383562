// wgmma. Builds on 02_fused. New: a first kernel dequantizes A once for all blocks, and wgmma reads
// it from shared memory. All threads fetch the next step with cp.async while they multiply this
// one. Any shape.
// Built for sm_90a.
#include "kernels/hopper/parts/panels.cuh"
#include "kernels/hopper/parts/warp_weights.cuh"
#include "kernels/hopper/parts/warpgroup_tile.cuh"
#include "kernels/hopper/plan/pipeline.h"

using namespace fp4;

namespace {

constexpr int THREADS = 2 * WARPGROUP;
constexpr int STEP_BYTES = FP4_ONE_TILE * WIDE_STEP_BYTES;

FP4_DEVICE uint32_t buffer_of(int step) {
    return dynamic_shared() + step % 2 * STEP_BYTES;
}

FP4_DEVICE void fetch_panels(const Call &call, const Place &place, int step) {
    const uint8_t *from = panels_of(call, place.batch, place.token_tile, step, WIDE_STEP_BYTES);
#pragma unroll
    for (int first = 0; first < STEP_BYTES; first += 16 * THREADS) {
        int at = first + 16 * int(threadIdx.x);
        copy_to_shared(buffer_of(step) + at, from + at);
    }
}

__global__ void __launch_bounds__(THREADS) multiply(const __grid_constant__ Call call) {
    Place place(call);
    WarpWeights<NvDual, 1> weights(call, place);
    auto next = weights.next();
    await_activations(call);
    fetch_panels(call, place, 0);

    WarpSums<1, FP4_ONE_TILE / 8> sums;
    pin(sums.values[0]);
#pragma unroll 1
    for (int step = 0; step < call.steps; step++) {
        await_copies();
        publish_shared();
        __syncthreads();
        if (step + 1 < call.steps)
            fetch_panels(call, place, step + 1);
        auto present = next;
        next = weights.next();
        multiply_panels<Wgmma::AWAITED>(WideOperands<Nv>{}, present.halves[0],
                                        PanelCursor::at(buffer_of(step)), sums.values[0], [] {});
    }
    pin(sums.values[0]);
    sums.each(place, Output<NvDual>(call, place));
}

// The tile and the shared memory of the next step, so that only the loads differ from it.
fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = {.tokens = FP4_ONE_TILE,
                             .across = THREADS / WARPGROUP,
                             .stages = 4,
                             .early = 2,
                             .overlap = fp4_chosen(choices, "overlap"),
                             .unranked = 1};
    return fp4_plan_pipeline(plan, pipeline, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    call.tiling.producer_warps = 0;
    FP4_TRY(launch_widening<Nv>(plan, call, error));
    return launch_tiles(plan, call, multiply, Stage::LATER, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/03_wgmma",
    .idea = "wgmma on weights widened in registers, with A widened once",
    .parameters = {OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "02_fused",
    .regime = FP4_MANY_TOKENS,
};

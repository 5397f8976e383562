// A is widened once for the whole card, in a first kernel, and wgmma reads it from shared memory.
// Each instruction takes 8 rows of B1 and the same 8 of B2 in a warp, widened in registers. All
// threads fetch the next step while they multiply this one. Any shape, on sm_90.
#include "kernels/hopper/panels.cuh"
#include "kernels/hopper/planners.h"
#include "kernels/hopper/warp_weights.cuh"
#include "kernels/hopper/warpgroup_tile.cuh"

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
        multiply_panels<true>(WideOperands<Nv>{}, present.halves[0],
                              PanelCursor::at(buffer_of(step)), sums.values[0], [] {});
    }
    pin(sums.values[0]);
    sums.each(place, Output<NvDual>(call, place));
}

// The tile of the next steps, without their producer and ring.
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
    .parameters = {FP4_OVERLAP_PARAMETER},
    .plan = fp4_plan_one_tile,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

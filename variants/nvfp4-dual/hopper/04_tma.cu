// Warp specialization. Builds on 03_wgmma. New: a producer warp keeps a ring of four stages full by
// TMA, with both operands, so the consumer warps issue no global loads and meet no block-wide
// barrier. Any shape.
//
// This is the whole kernel, for one tile of 128 tokens by 64 columns. The later steps share a
// general form of it, kernels/hopper/gemm/wgmma_gemm.cuh.
// Built for sm_90a.
#include "kernels/hopper/isa/cluster.cuh"
#include "kernels/hopper/parts/panels.cuh"
#include "kernels/hopper/parts/staged_weights.cuh"
#include "kernels/hopper/parts/warp_tile.cuh"
#include "kernels/hopper/plan/pipeline.h"

using namespace fp4;

namespace {

constexpr int TOKENS = 128, CONSUMER_WARPS = 8, STAGES = 4;
constexpr int A_BYTES = TOKENS * WIDE_STEP_BYTES; // 128 values of K in bf16, as two panels
using Weights = StagedWeights<NvDual>;

// The stage of the ring that holds one step of K. An mbarrier's phases are told apart by their
// parity, which flips with each lap of the ring.
struct Buffer {
    uint32_t weights, a, lap;
    Barrier full, empty;

    FP4_DEVICE Buffer(const fp4_tiling &tiling, uint32_t step)
        : weights(dynamic_shared() + step % STAGES * tiling.stage_bytes),
          a(weights + tiling.stage_bytes - A_BYTES),
          lap(step / STAGES % 2), full{dynamic_shared() + tiling.shared_bytes - FP4_BARRIER_BYTES +
                                       step % STAGES * 2 * Barrier::BYTES},
          empty{full.address + Barrier::BYTES} {}
};

// One lane issues the TMA loads. `full` completes when that lane has arrived, and all the bytes
// that it was told to expect have landed.
FP4_DEVICE void produce(const WeightMaps<NvDual> &maps, const Call &call, const Place &place) {
    auto load_weights = [&](int step) {
        Buffer buffer(call.tiling, step);
        buffer.full.expect(call.tiling.weight_bytes);
        Weights::fetch(maps, call, place, step, buffer.weights, buffer.full);
    };
    // The first weights need not wait for the kernel that dequantizes A.
    if (elected())
        for (int step = 0; step < call.tiling.early_steps; step++)
            load_weights(step);
    await_activations(call);
    if (!elected())
        return;
#pragma unroll 1
    for (int step = 0; step < call.steps; step++) {
        Buffer buffer(call.tiling, step);
        buffer.empty.wait(buffer.lap ^ 1); // the lap before; on the first, this returns at once
        if (step >= call.tiling.early_steps)
            load_weights(step);
        buffer.full.arrive_expecting(A_BYTES);
        copy_bulk(buffer.a, panels_of(call, place.batch, place.token_tile, step, WIDE_STEP_BYTES),
                  A_BYTES, buffer.full);
    }
}

// A warp has 8 rows of B1 and the same 8 of B2. It dequantizes them in registers, from where wgmma
// takes its left operand. The right one, A, stays in shared memory.
FP4_DEVICE void consume(const Call &call, const Place &place) {
    await_activations(call);
    Finish<NvDual>::prefetch_factors(call);
    Weights weights(call, place);
    WarpSums<1, TOKENS / 8> sums;
    auto &accumulators = sums.values[0];
    pin(accumulators);
#pragma unroll 1
    for (int step = 0; step < call.steps; step++) {
        Buffer buffer(call.tiling, step);
        buffer.full.wait(buffer.lap);
        Piece codes[2] = {weights.read(buffer.weights, step, 0),
                          weights.read(buffer.weights, step, 1)};
#pragma unroll
        for (int panel = 0; panel < 2; panel++) {
            OperandPair low = widen_tile<Nv>(codes, 2 * panel);
            OperandPair high = widen_tile<Nv>(codes, 2 * panel + 1);
            uint4 left[4] = {low.first, low.second, high.first, high.second};
            // Were an operand computed after the fence, ptxas would serialize the wgmma.
#pragma unroll
            for (uint4 &operand : left)
                pin(operand);
            wgmma_fence();
            PanelCursor right = PanelCursor::at(buffer.a) + panel * A_BYTES / 2;
#pragma unroll
            for (int i = 0; i < 4; i++) // 16 values of K each
                wgmma(accumulators, left[i], right + 32 * i);
            wgmma_commit();
            wgmma_wait<0>();
        }
        buffer.empty.arrive_if(lane() == 0);
    }
    pin(accumulators);
    sums.each(place, Output<NvDual>(call, place)); // the epilogue: factors, gate, rounding, store
}

__global__ void __launch_bounds__((CONSUMER_WARPS + 1) * WARP, 1)
    multiply(const __grid_constant__ MappedCall<NvDual> parameters) {
    const Call &call = parameters.call;
    Place place(call);
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < STAGES; stage++) {
            Buffer buffer(call.tiling, stage);
            buffer.full.init(1);
            buffer.empty.init(CONSUMER_WARPS);
        }
        publish_barriers();
    }
    __syncthreads();
    if (place.warp == CONSUMER_WARPS)
        produce(parameters.maps, call, place);
    else
        consume(call, place);
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = {.tokens = TOKENS,
                             .across = CONSUMER_WARPS / 4,
                             .stages = STAGES,
                             .early = 2,
                             .overlap = fp4_chosen(choices, "overlap"),
                             .unranked = 1};
    return fp4_plan_pipeline(plan, pipeline, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<Nv>(plan, call, error));
    return launch_mapped(plan, call, multiply, tile_launch(plan, call, Stage::LATER), error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/04_tma",
    .idea = "a producer warp streams both operands by TMA",
    .parameters = {OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "03_wgmma",
    .regime = FP4_MANY_TOKENS,
};

// Two launches for many tokens. The first widens A once, into the very bytes that shared memory
// will hold. In the second, bulk copies stream those through a ring of panels, and each warpgroup
// widens 64 rows of weights in registers while its last wgmma runs. A cluster shares K.
#pragma once

#include "kernels/hopper/activations.cuh"
#include "kernels/hopper/planners.h"
#include "kernels/hopper/warp_tile.cuh"
#include "kernels/hopper/weight_ring.cuh"
#include "kernels/hopper/wgmma.cuh"

namespace fp4 {

// The workspace is [batch][tile of tokens][step][2 panels]. Rows past the last token stay as they
// are: they reach only sums that nobody stores.
FP4_DEVICE uint8_t *panels_of(const Call &call, int batch, int token_tile, int step) {
    int tokens = call.tiling.tokens;
    int tile = batch * ((call.m + tokens - 1) / tokens) + token_tile;
    return static_cast<uint8_t *>(call.args.workspace) +
           (int64_t(tile) * call.steps + step) * (tokens * WIDE_STEP_BYTES);
}

constexpr int WIDEN_THREADS = 256;
constexpr int WIDEN_TOKENS = WIDEN_THREADS / STEP_WORDS;

// A block takes 16 tokens by STEPS steps. The 16-byte chunk p of a token's step holds pair p of
// each of the four pieces, which is the order of K that the weights' registers have.
template <class Format, int STEPS>
__global__ void __launch_bounds__(WIDEN_THREADS)
    widen_to_panels(const __grid_constant__ Call call) {
    int across = (call.steps + STEPS - 1) / STEPS;
    int token = int(blockIdx.x) / across * WIDEN_TOKENS + int(threadIdx.x) / STEP_WORDS;
    int first_step = int(blockIdx.x) % across * STEPS;
    int batch = int(blockIdx.y);
    int word = int(threadIdx.x) % STEP_WORDS;
    int tokens = call.tiling.tokens;
    uint8_t *panel = panels_of(call, batch, token / tokens, first_step) +
                     word % 4 / 2 * tokens * PANEL_ROW_BYTES + 4 * (word / 4);
    int row = token % tokens;
    let_successor_start();
    wait_for_predecessor();

    ActivationWord<Format> loaded[STEPS];
#pragma unroll
    for (int s = 0; s < STEPS; s++)
        loaded[s].load(call, batch, token, (first_step + s) * STEP_WORDS + word, token < call.m);
#pragma unroll
    for (int s = 0; s < STEPS; s++) {
        uint4 pairs = loaded[s].widened();
        if (token >= call.m || first_step + s >= call.steps)
            continue;
#pragma unroll
        for (int i = 0; i < 4; i++)
            *reinterpret_cast<uint32_t *>(panel + s * tokens * WIDE_STEP_BYTES +
                                          panel_offset(row, word % 2 * 4 + i)) = word_of(pairs, i);
    }
}

// The block's ring of A. A stage is `full` when its copy has landed, and `free` when every warp
// has multiplied it. The block's first warp queues the copies.
template <int STAGE_BYTES>
class PanelRing {
  public:
    FP4_DEVICE PanelRing(const Call &call, const Place &place)
        : source(panels_of(call, place.batch, place.token_tile, place.first_step)),
          stages(call.tiling.stages),
          unfetched(place.warp == 0 ? place.end_step - place.first_step : 0),
          barriers(dynamic_shared() + call.tiling.shared_bytes - FP4_BARRIER_BYTES) {
        if (int(threadIdx.x) < stages) {
            full(int(threadIdx.x)).init(1);
            free(int(threadIdx.x)).init(int(blockDim.x) / WARP);
            publish_shared();
        }
        __syncthreads();
    }

    FP4_DEVICE void start() {
#pragma unroll 1
        for (int i = 0; i < stages && unfetched > 0; i++)
            fetch(i);
    }

    FP4_DEVICE PanelCursor await() const {
        full(stage).wait(parity);
        return PanelCursor::at(dynamic_shared() + stage * STAGE_BYTES);
    }

    FP4_DEVICE void release_previous() const {
        free(previous).arrive_if(previous >= 0 && lane() == 0);
    }

    // A step after its release, the other warpgroups have most likely let go of a stage too.
    FP4_DEVICE void advance() {
        if (previous >= 0 && unfetched > 0) {
            free(previous).wait(parity ^ (stage == 0));
            fetch(previous);
        }
        previous = stage;
        if (++stage == stages) {
            stage = 0;
            parity ^= 1;
        }
    }

  private:
    const uint8_t *source;
    int stages, unfetched;
    uint32_t barriers;
    int stage = 0, previous = -1;
    uint32_t parity = 0;

    FP4_DEVICE Barrier full(int index) const {
        return {barriers + 2 * Barrier::BYTES * index};
    }
    FP4_DEVICE Barrier free(int index) const {
        return {full(index).address + Barrier::BYTES};
    }

    FP4_DEVICE void fetch(int index) {
        if (elected()) {
            full(index).arrive_expecting(STAGE_BYTES);
            copy_bulk(dynamic_shared() + index * STAGE_BYTES, source, STAGE_BYTES, full(index));
        }
        source += STAGE_BYTES;
        unfetched--;
    }
};

template <class Problem, int TILES>
FP4_DEVICE void multiply_panels(const Call &call, const Place &place, float (&sums)[TILES][4],
                                WeightRing<Problem, 1> &weights,
                                PanelRing<8 * TILES * WIDE_STEP_BYTES> &panels) {
    constexpr int PANEL_BYTES = 8 * TILES * PANEL_ROW_BYTES;
    pin(sums);
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++) {
        Piece pieces[1][2];
        weights.take(step, pieces);
        PanelCursor first_panel = panels.await();
#pragma unroll
        for (int word = 0; word < 4; word++) {
            uint4 top = widen_weights<typename Problem::Format>(pieces[0][0], word);
            uint4 bottom = widen_weights<typename Problem::Format>(pieces[0][1], word);
            PanelCursor right = first_panel + (word / 2 * PANEL_BYTES + word % 2 * 64);
            pin(top);
            pin(bottom);
            wgmma_fence();
            wgmma(sums, first_operand(top, bottom), right);
            wgmma(sums, second_operand(top, bottom), right + 32);
            wgmma_commit();
            wgmma_wait<1>();
            if (word == 0)
                panels.release_previous();
        }
        panels.advance();
    }
    wgmma_wait<0>();
    pin(sums);
}

template <class Problem, int TILES>
__global__ void __launch_bounds__(FP4_PIPELINED_THREADS, 1)
    wgmma_gemm(const __grid_constant__ Call call) {
    constexpr int STAGE_BYTES = 8 * TILES * WIDE_STEP_BYTES;
    Place place(call);
    int slots = min(call.tiling.stages, call.tiling.part_steps);
    WeightRing<Problem, 1> weights(call, place, dynamic_shared() + slots * STAGE_BYTES);
    PanelRing<STAGE_BYTES> panels(call, place);
    await_activations(call);
    panels.start();
    Output<Problem> output(call);

    float sums[TILES][4] = {};
    multiply_panels<Problem>(call, place, sums, weights, panels);
    __syncthreads(); // the sums take the place of the rings
    TileSums<Problem> tile(call, place);
    tile.put(place.warp, sums);
    tile.reduce_cluster(output);
}

// A small A wants many short blocks, and a large one several loads in flight in each thread.
template <class Format>
fp4_status launch_widening(const fp4_plan *plan, const Call &call, fp4_error *error) {
    int64_t token_groups = fp4_ceil_div(call.m, WIDEN_TOKENS);
    bool large = token_groups * call.steps * call.l > int64_t(4) * plan->device->units;
    return launch_kernel(plan->device,
                         large ? widen_to_panels<Format, 4> : widen_to_panels<Format, 1>, call,
                         {.grid = {token_groups * fp4_ceil_div(call.steps, large ? 4 : 1), call.l},
                          .threads = WIDEN_THREADS,
                          .overlap = plan->overlaps,
                          .yields_shared = 1,
                          .stream = call.args.stream},
                         error);
}

template <class Problem>
fp4_status launch_wgmma(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    Kernel kernel =
        for_tokens<2, 4, 8, 12, 16>(call.tiling.tokens, []<int TILES>(Tiles<TILES>) -> Kernel {
            return wgmma_gemm<Problem, TILES>;
        });
    return launch_tiles(plan, call, kernel, Stage::LATER, error);
}

} // namespace fp4

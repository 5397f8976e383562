// The wgmma kernel of all three problems. A producer warp keeps the ring full. Each of up to four
// warpgroups widens 64 rows of weights in registers while its last wgmma runs. A cluster shares K.
#pragma once

#include "kernels/hopper/cluster_sums.cuh"
#include "kernels/hopper/pipeline.cuh"
#include "kernels/hopper/warp_tile.cuh"

namespace fp4 {

struct PipelinedCall {
    WeightMaps maps;
    Call call;
};

// Sums on bf16 operands, which is right for any scales.
template <class Problem, int TILES>
struct WideMath {
    FP4_DEVICE explicit WideMath(const Call & /*call*/) {}
    FP4_DEVICE int token_bytes() const { return WIDE_STEP_BYTES; }

    FP4_DEVICE void sum(const Call &call, const Place &place, const Ring &ring,
                        float (&sums)[TILES][4]) const {
        constexpr int PANEL_BYTES = 8 * TILES * PANEL_ROW_BYTES;
        pin(sums);
        consume<Problem>(
            call, place, ring, [&](const Piece(&halves)[2], PanelCursor panels, auto release) {
#pragma unroll
                for (int word = 0; word < 4; word++) {
                    WideWord left = widen_tile<typename Problem::Format>(halves, word);
                    PanelCursor right = panels + (word / 2 * PANEL_BYTES + word % 2 * 64);
                    pin(left.first);
                    pin(left.second);
                    // The next word is widened while this one's instructions run. The other
                    // warpgroups fill the gap that waiting for them leaves.
                    wgmma_wait<0>();
                    if (word == 0)
                        release();
                    wgmma_fence();
                    wgmma(sums, left.first, right);
                    wgmma(sums, left.second, right + 32);
                    wgmma_commit();
                }
            });
        pin(sums);
    }
};

// Five warpgroups start with 96 registers a thread. For tall tiles that is too few, so there the
// producer is a whole warpgroup, which hands its registers to the others.
template <class Problem, int TILES, class Math>
__global__ void __launch_bounds__(FP4_PIPELINED_THREADS + WARPGROUP, 1)
    wgmma_gemm(const __grid_constant__ PipelinedCall parameters) {
    constexpr bool TALL = 8 * TILES >= FP4_TALL_TOKENS;
    const Call &call = parameters.call;
    Place place(call, Place::SIDE_BY_SIDE);
    Ring ring(call, place);
    ClusterSums cluster(call, place, place.warps * TILES);
    __syncthreads();

    if (place.warp >= place.warps) {
        if constexpr (TALL)
            keep_registers<32>();
        Producer<Problem> producer(parameters.maps, call, place);
        if (place.warp == place.warps) {
            if (elected())
                producer.fetch_early(ring);
            await_activations(call);
            Math math(call);
            if (elected())
                producer.fetch_rest(ring, math.token_bytes());
            __syncwarp();
        }
        cluster.await_inboxes();
    } else {
        if constexpr (TALL)
            claim_registers<112>();
        await_activations(call);
        WarpSums<1, TILES> sums;
        Math(call).sum(call, place, ring, sums.values[0]);
        cluster.add(sums, Output<Problem>(call, place));
    }
}

template <class Problem>
fp4_status launch_pipelined(const fp4_plan *plan, const Call &call, void (*kernel)(PipelinedCall),
                            fp4_error *error) {
    PipelinedCall parameters = {.call = call};
    FP4_TRY(StagedWeights<Problem>::map(plan->device, call, &parameters.maps, error));
    return launch_kernel(plan->device, kernel, parameters, tile_launch(plan, call, Stage::LATER),
                         error);
}

template <class Problem>
fp4_status launch_wgmma(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    auto kernel = for_tokens<2, 4, 8, 12, 16>(call.tiling.tokens, []<int TILES>(Tiles<TILES>) {
        return &wgmma_gemm<Problem, TILES, WideMath<Problem, TILES>>;
    });
    return launch_pipelined<Problem>(plan, call, kernel, error);
}

} // namespace fp4

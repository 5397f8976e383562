// The wgmma kernel of all three problems. Producer warps keep the rings full, and each of up to
// four warpgroups widens 64 rows of weights in registers. Warpgroups and a cluster's blocks may
// share K.
#pragma once

#include "kernels/hopper/cluster_sums.cuh"
#include "kernels/hopper/pipeline.cuh"

namespace fp4 {

// What the multiplying warps do: here, sums on bf16 operands, which is right for any scales.
template <class Problem, bool ALWAYS_WAITS = false>
struct WideProduct {
    static FP4_DEVICE int token_bytes(const Call & /*call*/) { return WIDE_STEP_BYTES; }

    template <int TILES, bool CROWDED, class AnyRing>
    static FP4_DEVICE void run(const Call &call, const Place &place, AnyRing &ring,
                               const ClusterSums &cluster) {
        WarpSums<1, TILES> sums;
        consume<Problem, CROWDED || ALWAYS_WAITS>(
            call, place, ring, WideOperands<typename Problem::Format>{}, sums.values[0]);
        cluster.add(sums, Output<Problem>(call, place));
    }
};

// A crowded block may have five warpgroups, so it starts with 96 registers a thread. For tall tiles
// that is too few: there the producers are a whole warpgroup, which hands its registers over.
constexpr int most_threads(bool crowded) {
    return crowded ? 5 * WARPGROUP : 3 * (WARPGROUP + WARP);
}

template <class Problem, class Product, int TILES, bool CROWDED, bool MULTICAST = false>
__global__ void __launch_bounds__(most_threads(CROWDED), 1)
    wgmma_gemm(const __grid_constant__ MappedCall<Problem> parameters) {
    constexpr bool TRADES = CROWDED && 8 * TILES >= FP4_TALL_TOKENS;
    const Call &call = parameters.call;
    Place place(call);
    Ring<MULTICAST> ring(call, place);
    ClusterSums cluster(call, place, call.tiling.col_warps * TILES);
    __syncthreads();

    if (place.warp >= place.warps) {
        if constexpr (TRADES)
            keep_registers<32>();
        Producer<Problem, MULTICAST> producer(parameters.maps, call, ring);
        if (place.warp_part < call.tiling.warp_parts) {
            if (elected())
                producer.fetch_early(place);
            await_activations(call);
            int token_bytes = Product::token_bytes(call);
            if (elected())
                producer.fetch_rest(place, token_bytes);
            __syncwarp();
        }
        cluster.await_inboxes();
    } else {
        if constexpr (TRADES)
            claim_registers<112>();
        await_activations(call);
        Finish<Problem>::prefetch_factors(call);
        Product::template run<TILES, CROWDED>(call, place, ring, cluster);
    }
}

// TILES lists the heights of tile, in 8 tokens, that the variant offers.
template <class Problem, class Product, bool MULTICAST, int... TILES>
fp4_status launch_pipelined(const fp4_plan *plan, const Call &call, fp4_error *error) {
    auto kernel = for_tokens<TILES...>(call.tiling.tokens, [&]<int COUNT>(Tiles<COUNT>) {
        return fp4_is_crowded(&call.tiling) ? wgmma_gemm<Problem, Product, COUNT, true, MULTICAST>
                                            : wgmma_gemm<Problem, Product, COUNT, false, MULTICAST>;
    });
    return launch_mapped(plan, call, kernel, tile_launch(plan, call, Stage::LATER), error);
}

// The `launch` of the plans of planners.h, in their order there.

template <class Problem, bool WAITS>
fp4_status launch_one_tile(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    return launch_mapped(plan, call,
                         wgmma_gemm<Problem, WideProduct<Problem, WAITS>, FP4_ONE_TILE / 8, false>,
                         tile_launch(plan, call, Stage::LATER), error);
}

template <class Problem>
fp4_status launch_wgmma(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    return launch_pipelined<Problem, WideProduct<Problem>, false, 2, 4, 8, 12, 16>(plan, call,
                                                                                   error);
}

template <class Problem>
fp4_status launch_multicast(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    return launch_pipelined<Problem, WideProduct<Problem>, true, 8, 16>(plan, call, error);
}

} // namespace fp4

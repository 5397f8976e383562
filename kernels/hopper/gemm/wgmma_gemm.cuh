// The warp-specialized wgmma kernel of all three problems. Producer warps keep the rings full by
// TMA, and each of up to four consumer warpgroups dequantizes 64 rows of weights in registers.
// Warpgroups and a cluster's blocks may share K. Read variants/nvfp4-dual/hopper/04_tma.cu first:
// it is this kernel for one tile, written out.
#pragma once

#include "kernels/hopper/parts/cluster_sums.cuh"
#include "kernels/hopper/parts/pipeline.cuh"
#include "kernels/hopper/plan/pipeline.h"

namespace fp4 {

namespace pipelined {
inline constexpr fp4_parameter
    TOKENS = {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 6, {16, 32, 64, 96, 112, 128}},
    ACROSS = {"across",
              "warpgroups side by side, of 64 weight rows",
              FP4_BY_SHAPE,
              4,
              {1, 2, 3, 4}},
    ALONG = {"along", "warpgroups of a block that share K", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},
    STAGES = {"stages", "steps of 128 values in a ring", FP4_BY_SHAPE, 6, {2, 3, 4, 5, 6, 8}},
    EARLY = {"early", "stages whose weights are fetched before A is ready", 1, 4, {1, 2, 4, 8}},
    ALONE = {"alone", "claim enough shared memory to have an SM alone", FP4_BY_SHAPE, 2, {1, 0}};
}

// What the consumers do: here, the main loop in bf16, which suits any scales, and the epilogue.
template <class Problem>
struct WideProduct {
    static FP4_DEVICE int token_bytes(const Call & /*call*/) { return WIDE_STEP_BYTES; }

    template <int TILES, Wgmma POLICY, class AnyRing>
    static FP4_DEVICE void run(const Call &call, const Place &place, AnyRing &ring,
                               const ClusterSums &cluster) {
        WarpSums<1, TILES> sums;
        consume<Problem, POLICY>(call, place, ring, WideOperands<typename Problem::Format>{},
                                 sums.values[0]);
        cluster.add(sums, Output<Problem>(call, place));
    }
};

// Warpgroups of a block. With four, and a fifth of producers, a thread starts with 96 registers.
// For tall tiles that is too few, so the producers hand theirs over (setmaxnreg).
enum class Consumers { UP_TO_THREE, FOUR };

constexpr int most_threads(Consumers consumers) {
    return consumers == Consumers::FOUR ? 5 * WARPGROUP : 3 * (WARPGROUP + WARP);
}

// A warp dequantizes slowly while its own wgmma runs: it is mostly the other warpgroups that keep
// the tensor cores busy. So where there are enough of them, each waits.
template <Consumers CONSUMERS>
constexpr Wgmma BEST_POLICY = CONSUMERS == Consumers::FOUR ? Wgmma::AWAITED : Wgmma::IN_FLIGHT;

template <class Problem, class Product, int TILES, Loads LOADS, Consumers CONSUMERS,
          Wgmma POLICY = BEST_POLICY<CONSUMERS>>
__global__ void __launch_bounds__(most_threads(CONSUMERS), 1)
    wgmma_gemm(const __grid_constant__ MappedCall<Problem> parameters) {
    constexpr bool TRADES = CONSUMERS == Consumers::FOUR && 8 * TILES >= FP4_TALL_TOKENS;
    const Call &call = parameters.call;
    Place place(call);
    Ring<LOADS> ring(call, place);
    ClusterSums cluster(call, place, call.tiling.col_warps * TILES);
    __syncthreads();

    if (place.warp >= place.warps) {
        if constexpr (TRADES)
            keep_registers<32>();
        Producer<Problem, LOADS> producer(parameters.maps, call, ring);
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
        Product::template run<TILES, POLICY>(call, place, ring, cluster);
    }
}

// TOKENS lists the heights of tile that the step offers.
template <class Problem, class Product, Loads LOADS, int... TOKENS>
fp4_status launch_pipelined(const fp4_plan *plan, const Call &call, fp4_error *error) {
    auto kernel = instance_for<TOKENS...>(call.tiling.tokens, [&]<int HEIGHT>(Size<HEIGHT>) {
        return fp4_is_crowded(&call.tiling)
                   ? wgmma_gemm<Problem, Product, HEIGHT / 8, LOADS, Consumers::FOUR>
                   : wgmma_gemm<Problem, Product, HEIGHT / 8, LOADS, Consumers::UP_TO_THREE>;
    });
    return launch_mapped(plan, call, kernel, tile_launch(plan, call, Stage::LATER), error);
}

// The `launch` of a step that has pipelined::TOKENS.
template <class Problem>
fp4_status launch_wgmma(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    return launch_pipelined<Problem, WideProduct<Problem>, Loads::OWN, 16, 32, 64, 96, 112, 128>(
        plan, call, error);
}

} // namespace fp4

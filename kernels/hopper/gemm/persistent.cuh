// The wgmma kernel with one persistent block on each SM. Its producer runs on into the next tile
// during this one's epilogue. schedule.h says which block takes what.
#pragma once

#include "kernels/hopper/gemm/wgmma_gemm.cuh"
#include "kernels/hopper/parts/handover.cuh"
#include "kernels/hopper/plan/schedule.h"

namespace fp4 {

namespace pipelined {
inline constexpr fp4_parameter DEAL = {
    "deal", "cut the last waves' K into equal runs (stream-K)", FP4_BY_SHAPE, 2, {0, 1}};
}

// A block's pieces of work. It goes through its run backwards: what it hands on comes first, and
// what it waits for last. So it waits only for earlier blocks, which never wait before handing on.
class Itinerary {
  public:
    FP4_DEVICE explicit Itinerary(const Call &call)
        : run_end(min(int(blockIdx.x + 1) * call.tiling.run_steps,
                      call.tiling.dealt_tiles * call.steps)),
          whole_tile(call.tiling.dealt_tiles + int(blockIdx.x)) {}

    // False after the last.
    FP4_DEVICE bool advance(const Call &call, Place &place) {
        int run_start = int(blockIdx.x) * call.tiling.run_steps;
        int tile = whole_tile;
        place.first_step = 0;
        place.end_step = call.steps;
        if (run_end > run_start) {
            tile = call.by_steps.divide(run_end - 1);
            int tile_start = tile * call.steps;
            place.first_step = max(run_start - tile_start, 0);
            place.end_step = run_end - tile_start;
            run_end = tile_start;
        } else {
            whole_tile += int(gridDim.x);
        }
        int strip = call.by_token_tiles.divide(tile);
        place.token_tile = tile - strip * call.token_tiles;
        place.token = place.token_tile * call.tiling.tokens;
        place.col = strip * call.tiling.cols;
        return place.col < call.n;
    }

  private:
    int run_end, whole_tile;
};

template <int TILES>
FP4_DEVICE Handover<TILES> handover_of(const Call &call, const Place &place, int block) {
    return {call.flags + (block * place.warps + place.warp),
            reinterpret_cast<float4 *>(call.flags + FP4_MOST_FLAGS) +
                ((block * place.warps + place.warp) * TILES * WARP + lane())};
}

template <class Problem, int TILES>
FP4_DEVICE void finish_piece(const Call &call, const Place &place, WarpSums<1, TILES> &sums) {
    int block = int(blockIdx.z * gridDim.x + blockIdx.x);
    if (place.end_step < call.steps) {
        handover_of<TILES>(call, place, block).give(sums.values[0]);
        return;
    }
#pragma unroll 1
    for (int missing = place.first_step; missing > 0; missing -= call.tiling.run_steps) {
        Handover<TILES> earlier = handover_of<TILES>(call, place, --block);
        await_flag(earlier.flag);
        earlier.add_to(sums.values[0]);
    }
    sums.each(place, Output<Problem>(call, place));
}

// With a lag, the later half of the warpgroups starts that many steps after the earlier one. Each
// half then has the tensor cores to itself for a while, while the other is in its epilogue.
template <class Problem, int TILES, Consumers CONSUMERS>
FP4_DEVICE void multiply_pieces(const Call &call, Place place, Ring<Loads::OWN> ring) {
    int lead = call.tiling.lag;
    if (lead > 0 && place.warp / 4 >= place.warps / 8) {
        join_meeting(place.warps);
        lead = 0;
    }
#pragma unroll 1
    for (Itinerary itinerary(call); itinerary.advance(call, place);) {
        WarpSums<1, TILES> sums;
        Place leg = place;
#pragma unroll 1
        do {
            leg.end_step = lead > 0 ? min(leg.first_step + lead, place.end_step) : place.end_step;
            consume<Problem, BEST_POLICY<CONSUMERS>>(
                call, leg, ring, WideOperands<typename Problem::Format>{}, sums.values[0]);
            if (lead > 0)
                pass_meeting(place.warps);
            lead = 0;
            leg.first_step = leg.end_step;
        } while (leg.first_step < place.end_step);
        finish_piece<Problem>(call, place, sums);
        // The vote shows ptxas that the warp is together again, so that the ring can stay in
        // uniform registers. __syncwarp does too, but then it waits for every wgmma.
        if (!__all_sync(~0U, true))
            break;
    }
}

template <class Problem>
FP4_DEVICE void produce_pieces(const MappedCall<Problem> &parameters, Place place,
                               const Ring<Loads::OWN> &ring) {
    const Call &call = parameters.call;
    Producer<Problem, Loads::OWN> producer(parameters.maps, call, ring);
    Itinerary itinerary(call);
    itinerary.advance(call, place); // no block is without work
    if (elected())
        producer.fetch_early(place);
    await_activations(call);
    if (elected()) {
        bool is_first = true;
#pragma unroll 1
        do {
            producer.fetch_rest(place, WIDE_STEP_BYTES, is_first);
            is_first = false;
        } while (itinerary.advance(call, place));
    }
}

template <class Problem, int TILES, Consumers CONSUMERS>
__global__ void __launch_bounds__(most_threads(CONSUMERS), 1)
    persistent_gemm(const __grid_constant__ MappedCall<Problem> parameters) {
    const Call &call = parameters.call;
    Place place(call);
    Ring<Loads::OWN> ring(call, place);
    __syncthreads();

    if (place.warp >= place.warps) {
        if constexpr (CONSUMERS == Consumers::FOUR)
            keep_registers<32>();
        if (place.warp == place.warps)
            produce_pieces<Problem>(parameters, place, ring);
    } else {
        if constexpr (CONSUMERS == Consumers::FOUR)
            claim_registers<112>();
        await_activations(call);
        Finish<Problem>::prefetch_factors(call);
        multiply_pieces<Problem, TILES, CONSUMERS>(call, place, ring);
    }
}

template <class Problem>
fp4_status launch_persistent(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    constexpr int TILES = FP4_ONE_TILE / 8;
    Call call = make_call(plan, args);
    if (call.tiling.dealt_tiles > 0)
        call.flags = reinterpret_cast<uint32_t *>(static_cast<uint8_t *>(args->workspace) +
                                                  fp4_panel_bytes(plan, &call.tiling));
    FP4_TRY(launch_widening<typename Problem::Format>(plan, call, error));
    fp4_launch launch = tile_launch(plan, call, Stage::LATER);
    launch.grid[0] = call.tiling.blocks;
    launch.grid[1] = 1;
    return launch_mapped(plan, call,
                         fp4_is_crowded(&call.tiling)
                             ? persistent_gemm<Problem, TILES, Consumers::FOUR>
                             : persistent_gemm<Problem, TILES, Consumers::UP_TO_THREE>,
                         launch, error);
}

} // namespace fp4

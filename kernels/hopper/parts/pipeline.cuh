// A producer and consumer pipeline: a ring of stages in shared memory, each one step of K, with the
// weights and then the panels of A. One thread fills it by TMA. A stage's `full` mbarrier completes
// when its bytes have landed, and its `free` one when every consumer warp has finished with it. A
// block has a ring for each of its parts of K.
#pragma once

#include "kernels/hopper/isa/cluster.cuh"
#include "kernels/hopper/parts/panels.cuh"
#include "kernels/hopper/parts/staged_weights.cuh"
#include "kernels/hopper/parts/warpgroup_tile.cuh"

namespace fp4 {

// Who loads a block's tile of A.
enum class Loads {
    OWN,
    MULTICAST // each block of a cluster loads a part for all, so all must free a stage
};

template <Loads LOADS>
class Ring {
    static constexpr bool MULTICAST = LOADS == Loads::MULTICAST;

  public:
    // Every thread of the block makes one, and then they synchronise.
    FP4_DEVICE Ring(const Call &call, const Place &place)
        : sharers(MULTICAST ? call.tiling.sharers : 1),
          lane_rank(place.block_part + (lane() & (sharers - 1)) * call.tiling.block_parts),
          stage_bytes(call.tiling.stage_bytes), first(place.warp_part * call.tiling.stages),
          end(first + call.tiling.stages), index(first),
          barriers(dynamic_shared() + call.tiling.shared_bytes - FP4_BARRIER_BYTES) {
        // By warps, since the lanes of one would take turns.
#pragma unroll 1
        for (int i = place.warp; i < call.tiling.warp_parts * call.tiling.stages;
             i += place.warps) {
            if (place.warp < place.warps && elected()) {
                full_of(i).init(1);
                free_of(i).init(call.tiling.col_warps * sharers);
                publish_barriers();
            }
        }
        if constexpr (MULTICAST) {
            __syncwarp();
            cluster_arrive();
            cluster_wait();
        }
    }

    FP4_DEVICE uint32_t stage() const {
        return dynamic_shared() + index * stage_bytes;
    }
    // At the place in this stage that `address` has in the block's first.
    FP4_DEVICE PanelCursor cursor(uint32_t address) const {
        return PanelCursor::at(address, index, stage_bytes);
    }
    FP4_DEVICE Barrier full() const {
        return full_of(index);
    }
    FP4_DEVICE Barrier free() const {
        return free_of(index);
    }
    FP4_DEVICE void await_full() const {
        full().wait(lap);
    }
    // Returns at once on the first lap.
    FP4_DEVICE void await_free() const {
        free().wait(lap ^ 1);
    }

    // The whole warp calls it.
    FP4_DEVICE void release_if(Barrier free, bool condition) const {
        if constexpr (MULTICAST)
            free.arrive_in_if(lane_rank, condition && lane() < sharers);
        else
            free.arrive_if(condition && lane() == 0);
    }

    FP4_DEVICE void advance() {
        if (++index == end) {
            index = first;
            lap ^= 1;
        }
    }

  private:
    int sharers, lane_rank, stage_bytes, first, end, index;
    uint32_t barriers;
    uint32_t lap = 0;

    FP4_DEVICE Barrier full_of(int i) const {
        return {barriers + 2 * Barrier::BYTES * i};
    }
    FP4_DEVICE Barrier free_of(int i) const {
        return {full_of(i).address + Barrier::BYTES};
    }
};

FP4_DEVICE uint32_t panels_in(const Call &call, uint32_t stage) {
    return stage + call.tiling.stage_bytes - call.tiling.tokens * WIDE_STEP_BYTES;
}

// The producer's two jobs, for one thread. The weights of the first steps can be requested while
// the previous kernel still runs; everything else comes after it.
template <class Problem, Loads LOADS>
class Producer {
  public:
    FP4_DEVICE Producer(const WeightMaps<Problem> &maps, const Call &call, const Ring<LOADS> &ring)
        : maps(maps), call(call), ring(ring) {}

    FP4_DEVICE void fetch_early(const Place &place) const {
        Ring<LOADS> ahead = ring;
#pragma unroll 1
        for (int step = place.first_step; step < early_end(place); step++, ahead.advance())
            fetch_weights(place, ahead, step);
    }

    // `follows_early` if fetch_early was given the same place.
    FP4_DEVICE void fetch_rest(const Place &place, int token_bytes, bool follows_early = true) {
        int bytes = call.tiling.tokens * token_bytes;
        int fetched_end = follows_early ? early_end(place) : 0;
        const uint8_t *panels =
            panels_of(call, place.batch, place.token_tile, place.first_step, token_bytes);
#pragma unroll 1
        for (int step = place.first_step; step < place.end_step; step++, ring.advance()) {
            ring.await_free();
            if (step >= fetched_end)
                fetch_weights(place, ring, step);
            ring.full().arrive_expecting(bytes);
            fetch_panels(place, panels, bytes);
            panels += bytes;
        }
        // The block must outlive what the others signal to it.
#pragma unroll 1
        for (int i = 0; LOADS == Loads::MULTICAST && i < call.tiling.stages; i++, ring.advance())
            ring.await_free();
    }

  private:
    const WeightMaps<Problem> &maps;
    const Call &call;
    Ring<LOADS> ring;

    FP4_DEVICE int early_end(const Place &place) const {
        return min(place.first_step + call.tiling.early_steps, place.end_step);
    }

    FP4_DEVICE void fetch_weights(const Place &place, const Ring<LOADS> &at, int step) const {
        at.full().expect(call.tiling.weight_bytes);
        StagedWeights<Problem>::fetch(maps, call, place, step, at.stage(), at.full());
    }

    FP4_DEVICE void fetch_panels(const Place &place, const uint8_t *from, int bytes) const {
        uint32_t to = panels_in(call, ring.stage());
        if constexpr (LOADS == Loads::MULTICAST) {
            int apart = call.tiling.block_parts;
            bool four = call.tiling.sharers == 4;
            int share = bytes >> (four ? 2 : 1);
            int offset = int(blockIdx.y & (call.tiling.sharers - 1)) * share;
            uint32_t ranks = (1U | 1U << apart) << place.block_part;
            multicast_bulk(to + offset, from + offset, share, ring.full(),
                           uint16_t(four ? ranks | ranks << 2 * apart : ranks));
        } else {
            copy_bulk(to, from, bytes, ring.full());
        }
    }
};

// A consumer warp's main loop, which leaves the ring at the step after its last. `Operands` turns
// the pieces of a step into the left operands of its instructions.
template <class Problem, Wgmma POLICY, class AnyRing, class Operands, class Sum, int TILES>
FP4_DEVICE void consume(const Call &call, const Place &place, AnyRing &ring,
                        const Operands &operands, Sum (&sums)[TILES][4]) {
    StagedWeights<Problem> weights(call, place);
    uint32_t panels = panels_in(call, dynamic_shared());
    Barrier previous = ring.free();
    bool started = false;
    pin(sums);
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++, ring.advance()) {
        ring.await_full();
        Piece halves[2] = {weights.read(ring.stage(), step, 0),
                           weights.read(ring.stage(), step, 1)};
        multiply_panels<POLICY>(operands, halves, ring.cursor(panels), sums, [&] {
            if (POLICY == Wgmma::IN_FLIGHT)
                ring.release_if(previous, started);
        });
        if (POLICY == Wgmma::AWAITED)
            ring.release_if(ring.free(), true);
        previous = ring.free();
        started = true;
    }
    wgmma_wait<0>();
    pin(sums);
    if (POLICY == Wgmma::IN_FLIGHT)
        ring.release_if(previous, started);
}

} // namespace fp4

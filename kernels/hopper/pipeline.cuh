// A ring of stages, each one step of K: the weights, then the panels of A. One thread fills it
// through the copy engine. A stage is `full` when its bytes have landed, and `free` when every warp
// that multiplies it has finished. A block has a ring for each of its parts of K.
#pragma once

#include "kernels/hopper/panels.cuh"
#include "kernels/hopper/staged_weights.cuh"
#include "kernels/hopper/warp_tile.cuh"

namespace fp4 {

class Ring {
  public:
    // Every thread of the block makes one, and then they synchronise.
    FP4_DEVICE Ring(const Call &call, const Place &place)
        : stage_bytes(call.tiling.stage_bytes), first(place.warp_part * call.tiling.stages),
          end(first + call.tiling.stages), index(first),
          barriers(dynamic_shared() + call.tiling.shared_bytes - FP4_BARRIER_BYTES) {
        // By warps, since the lanes of one would take turns.
#pragma unroll 1
        for (int i = place.warp; i < call.tiling.warp_parts * call.tiling.stages;
             i += place.warps) {
            if (place.warp < place.warps && elected()) {
                full_of(i).init(1);
                free_of(i).init(call.tiling.col_warps);
                publish_barriers();
            }
        }
    }

    FP4_DEVICE uint32_t stage() const {
        return dynamic_shared() + index * stage_bytes;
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
    FP4_DEVICE void await_free() const {
        free().wait(lap ^ 1);
    } // at once on the first lap

    FP4_DEVICE void advance() {
        if (++index == end) {
            index = first;
            lap ^= 1;
        }
    }

  private:
    int stage_bytes, first, end, index;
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

// The producer's two jobs, for one thread. The weights of the first steps can be asked for while
// the previous kernel still runs; everything else comes after it.
template <class Problem>
class Producer {
  public:
    FP4_DEVICE Producer(const WeightMaps &maps, const Call &call, const Place &place)
        : maps(maps), call(call), place(place),
          early_end(min(place.first_step + call.tiling.early_stages, place.end_step)) {}

    FP4_DEVICE void fetch_early(Ring ring) const {
#pragma unroll 1
        for (int step = place.first_step; step < early_end; step++, ring.advance())
            fetch_weights(ring, step);
    }

    FP4_DEVICE void fetch_rest(Ring ring, int token_bytes) const {
        int bytes = call.tiling.tokens * token_bytes;
        const uint8_t *panels =
            panels_of(call, place.batch, place.token_tile, place.first_step, token_bytes);
#pragma unroll 1
        for (int step = place.first_step; step < place.end_step; step++, ring.advance()) {
            ring.await_free();
            if (step >= early_end)
                fetch_weights(ring, step);
            ring.full().arrive_expecting(bytes);
            copy_bulk(panels_in(call, ring.stage()), panels, bytes, ring.full());
            panels += bytes;
        }
    }

  private:
    const WeightMaps &maps;
    const Call &call;
    const Place &place;
    int early_end;

    FP4_DEVICE void fetch_weights(const Ring &ring, int step) const {
        ring.full().expect(call.tiling.weight_bytes);
        StagedWeights<Problem>::fetch(maps, call, place, step, ring.stage(), ring.full());
    }
};

// A multiplying warp's loop. `Operands` turns the pieces of a step into the left operands of its
// instructions, two at a time, and says where each finds its right one.
//
// A warp hardly gets on with widening while its own wgmma runs; it is the other warpgroups that
// keep the tensor cores busy. So where there are enough of them, CROWDED, a warp waits for its
// batch of instructions, which leaves registers for a longer batch. Otherwise one stays in flight.
template <class Problem, bool CROWDED, class Operands, class Sum, int TILES>
FP4_DEVICE void consume(const Call &call, const Place &place, Ring ring, const Operands &operands,
                        Sum (&sums)[TILES][4]) {
    constexpr int BATCH = CROWDED ? 2 : 1;
    StagedWeights<Problem> weights(call, place);
    Barrier previous = ring.free();
    bool started = false;
    pin(sums);
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++, ring.advance()) {
        ring.await_full();
        Piece halves[2] = {weights.read(ring.stage(), step, 0),
                           weights.read(ring.stage(), step, 1)};
        PanelCursor panels = PanelCursor::at(panels_in(call, ring.stage()));
#pragma unroll
        for (int first = 0; first < Operands::PAIRS; first += BATCH) {
            OperandPair left[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                left[i] = operands.pair(halves, first + i);
                pin(left[i].first);
                pin(left[i].second);
            }
            wgmma_fence();
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                int pair = first + i;
                PanelCursor right =
                    panels + (pair / 2 * 8 * TILES * PANEL_ROW_BYTES + pair % 2 * 64);
                wgmma(sums, left[i].first, right);
                wgmma(sums, left[i].second, right + 32);
            }
            wgmma_commit();
            wgmma_wait<CROWDED ? 0 : 1>();
            if (!CROWDED && first == 0)
                previous.arrive_if(started && lane() == 0);
        }
        if (CROWDED)
            ring.free().arrive_if(lane() == 0);
        previous = ring.free();
        started = true;
    }
    wgmma_wait<0>();
    pin(sums);
}

} // namespace fp4

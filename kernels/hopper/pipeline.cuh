// A block's ring of stages, each one step of K: the weights, then the panels of A. One thread
// fills it through the copy engine. A stage is `full` when its bytes have landed, and `free` when
// every multiplying warp has finished with it.
#pragma once

#include "kernels/hopper/panels.cuh"
#include "kernels/hopper/staged_weights.cuh"

namespace fp4 {

class Ring {
  public:
    // Every thread of the block makes one, and then they synchronise.
    FP4_DEVICE Ring(const Call &call, const Place &place)
        : stage_bytes(call.tiling.stage_bytes), stages(call.tiling.stages),
          barriers(dynamic_shared() + call.tiling.shared_bytes - FP4_BARRIER_BYTES) {
        if (int(threadIdx.x) < stages) {
            full_of(int(threadIdx.x)).init(1);
            free_of(int(threadIdx.x)).init(place.warps);
            publish_shared();
        }
    }

    FP4_DEVICE uint32_t stage() const { return dynamic_shared() + index * stage_bytes; }
    FP4_DEVICE Barrier full() const { return full_of(index); }
    FP4_DEVICE Barrier free() const { return free_of(index); }
    FP4_DEVICE void await_full() const { full().wait(lap); }
    FP4_DEVICE void await_free() const { free().wait(lap ^ 1); } // at once on the first lap

    FP4_DEVICE void advance() {
        if (++index == stages) {
            index = 0;
            lap ^= 1;
        }
    }

  private:
    int stage_bytes, stages;
    uint32_t barriers;
    int index = 0;
    uint32_t lap = 0;

    FP4_DEVICE Barrier full_of(int i) const { return {barriers + 2 * Barrier::BYTES * i}; }
    FP4_DEVICE Barrier free_of(int i) const { return {full_of(i).address + Barrier::BYTES}; }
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

// A multiplying warp's loop. multiply(pieces, panels, release) queues a step's wgmma, and calls
// release() once those of the step before have finished.
template <class Problem, class Multiply>
FP4_DEVICE void consume(const Call &call, const Place &place, Ring ring, Multiply multiply) {
    StagedWeights<Problem> weights(call, place);
    Barrier previous = ring.free();
    bool releases = false;
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++, ring.advance()) {
        ring.await_full();
        Piece halves[2] = {weights.read(ring.stage(), step, 0),
                           weights.read(ring.stage(), step, 1)};
        multiply(halves, PanelCursor::at(panels_in(call, ring.stage())),
                 [&] { previous.arrive_if(releases); });
        previous = ring.free();
        releases = lane() == 0;
    }
    wgmma_wait<0>();
}

} // namespace fp4

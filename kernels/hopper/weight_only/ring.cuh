// A ring of stages in shared memory, which TMA fills and warpgroups multiply.
//
// One warp fetches the weights and another the activations, so the weights of a whole ring can be
// on their way while the previous kernel still writes the activations. A stage is `full` when both
// have landed, and `empty` when every warp that multiplies it has finished.
#pragma once

#include "kernels/cuda/formats/packed.cuh"
#include "kernels/hopper/isa/cluster.cuh"
#include "kernels/hopper/isa/wgmma.cuh"
#include "kernels/hopper/weight_only/tiling.h"

namespace fp4 {

constexpr int PANEL_DEPTH = PANEL_ROW_BYTES / 2;

constexpr int PRODUCERS = 2;

// Beside tall tiles the producers are a whole warpgroup, which gives most of its registers to the
// warpgroups that multiply.
constexpr int TALL_TOKENS = 96, PRODUCER_REGISTERS = 32;

constexpr int producer_warps(int tokens) {
    return tokens >= TALL_TOKENS ? 4 : PRODUCERS;
}

constexpr int most_threads_for(int tokens) {
    return FP4_MOST_WARPGROUPS(tokens) * WARPGROUP + producer_warps(tokens) * WARP;
}

template <int TOKENS>
FP4_DEVICE void become_producer() {
    if constexpr (TOKENS >= TALL_TOKENS)
        keep_registers<PRODUCER_REGISTERS>();
}

template <int TOKENS>
FP4_DEVICE void become_consumer() {
    constexpr int GROUPS = FP4_MOST_WARPGROUPS(TOKENS);
    constexpr int AT_LAUNCH = 65536 / ((GROUPS + 1) * WARPGROUP) / 8 * 8;
    if constexpr (TOKENS >= TALL_TOKENS)
        claim_registers<(AT_LAUNCH + (AT_LAUNCH - PRODUCER_REGISTERS) / GROUPS) / 8 * 8>();
}

// The panels of activations of all stages come first, for their alignment, then their weights.
// The barriers end shared memory.
template <int TOKENS, int STAGE_DEPTH = FP4_STAGE_DEPTH(TOKENS)>
class StageRing {
  public:
    static constexpr int DEPTH = STAGE_DEPTH;
    static constexpr int PANEL_BYTES = TOKENS * PANEL_ROW_BYTES;
    static constexpr int PANELS_BYTES = DEPTH / PANEL_DEPTH * PANEL_BYTES;

    FP4_DEVICE StageRing(int stages, int weight_bytes, int shared_bytes)
        : stages(stages), weight_bytes(weight_bytes),
          barriers(dynamic_shared() + shared_bytes - FP4_RING_BARRIER_BYTES) {}

    // The first `warps` call it, and then the block synchronises. The lanes of one warp would
    // initialise their barriers one after another.
    FP4_DEVICE void init(int warp, int warps, int producers, int releasers) const {
        if (!elected())
            return;
#pragma unroll 1
        for (int i = warp; i < stages; i += warps) {
            full_of(i).init(producers);
            empty_of(i).init(releasers);
        }
        publish_shared();
    }

    FP4_DEVICE uint32_t panels() const {
        return dynamic_shared() + index * PANELS_BYTES;
    }
    FP4_DEVICE PanelCursor cursor() const {
        return PanelCursor::at(dynamic_shared(), index, PANELS_BYTES);
    }
    FP4_DEVICE uint32_t weights() const {
        return dynamic_shared() + stages * PANELS_BYTES + index * weight_bytes;
    }
    FP4_DEVICE Barrier full() const {
        return full_of(index);
    }
    FP4_DEVICE Barrier empty() const {
        return empty_of(index);
    }
    FP4_DEVICE Barrier spare() const {
        return full_of(FP4_MOST_STAGES);
    }

    FP4_DEVICE void await_full() const {
        full().wait(lap);
    }
    FP4_DEVICE void await_empty() const {
        empty().wait(lap ^ 1);
    } // at once on the first lap

    FP4_DEVICE void advance(int count = 1) {
        index += count;
        if (index >= stages) {
            index -= stages;
            lap ^= 1;
        }
    }

    FP4_DEVICE void skip(int count) {
        index += count;
        lap ^= index / stages & 1;
        index %= stages;
    }

    // Each producer is one thread. These fetch the stages from `first` to `end` of one tile.

    template <class Format>
    FP4_DEVICE void fetch_weights(const CUtensorMap &map, int strip, int matrix, int first, int end,
                                  CachePolicy policy) {
#pragma unroll 1
        for (int stage = first; stage < end; stage++, advance()) {
            await_empty();
            full().arrive_expecting(weight_bytes);
            copy_box(weights(), map, stage * (StripStage<Format, DEPTH>::BYTES / 8), strip, matrix,
                     full(), policy);
        }
    }

    // `boxes` of `rows` tokens. A panel's other rows spoil only sums that are never stored.
    FP4_DEVICE void fetch_activations(const CUtensorMap &map, int token, int boxes, int rows,
                                      int first, int end) {
#pragma unroll 1
        for (int stage = first; stage < end; stage++, advance()) {
            await_empty();
            full().arrive_expecting(boxes * rows * DEPTH * 2);
#pragma unroll 1
            for (int box = 0; box < boxes; box++)
#pragma unroll
                for (int i = 0; i < DEPTH / PANEL_DEPTH; i++)
                    copy_box(panels() + i * PANEL_BYTES + box * rows * PANEL_ROW_BYTES, map,
                             (stage * DEPTH + i * PANEL_DEPTH) / 2, token + box * rows, 0, full());
        }
    }

  private:
    int stages, weight_bytes, index = 0;
    uint32_t barriers, lap = 0;

    FP4_DEVICE Barrier full_of(int i) const {
        return {barriers + 2 * Barrier::BYTES * i};
    }
    FP4_DEVICE Barrier empty_of(int i) const {
        return {full_of(i).address + Barrier::BYTES};
    }
};

} // namespace fp4

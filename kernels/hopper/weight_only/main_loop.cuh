// The main loop of a warp that multiplies packed weights out of a ring.
#pragma once

#include "kernels/hopper/weight_only/ring.cuh"

namespace fp4 {

// What writes a stage's panels. wgmma sees what threads wrote only after a fence.
enum class Filler { TMA, THREADS };

// A tall tile's instructions are long, so a warp dequantizes two operands while the two before are
// in the tensor cores. A short tile's are not worth hiding behind: the warp issues a whole stage,
// waits for it, and leaves the tensor cores to the other warpgroups while it dequantizes.
template <int TOKENS>
constexpr Wgmma POLICY_FOR = TOKENS >= TALL_TOKENS ? Wgmma::IN_FLIGHT : Wgmma::AWAITED;

template <class Format, Wgmma POLICY, Filler FILLER, class Ring, int TILES>
FP4_DEVICE void multiply_by_warpgroup(Ring &ring, int strip, int count, int stride,
                                      float (&sums)[TILES][4]) {
    using Weights = StripStage<Format, Ring::DEPTH>;
    constexpr bool OVERLAPS = POLICY == Wgmma::IN_FLIGHT;
    constexpr int BATCH = OVERLAPS ? 2 : Weights::FRAGMENTS;
    typename Weights::Offsets offsets(strip * Weights::BYTES);
    Barrier previous = ring.empty();
    pin(sums);
#pragma unroll 1
    for (int stage = 0; stage < count; stage += stride, ring.advance(stride)) {
        ring.await_full();
        if constexpr (FILLER == Filler::THREADS)
            publish_shared();
        Weights weights(ring.weights(), offsets);
        PanelCursor panels = ring.cursor();
#pragma unroll
        for (int first = 0; first < Weights::FRAGMENTS; first += BATCH) {
            uint4 left[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                // Were an operand computed after the fence, every wgmma would be waited for.
                left[i] = weights.operand(first + i);
                pin(left[i]);
            }
            wgmma_fence();
#pragma unroll
            for (int i = first; i < first + BATCH; i++)
                wgmma(sums, left[i - first], panels + (i / 4 * Ring::PANEL_BYTES + i % 4 * 32));
            wgmma_commit();
            wgmma_wait<OVERLAPS ? 1 : 0>();
            if (OVERLAPS && first == 0)
                previous.arrive_if(stage > 0 && lane() == 0);
        }
        previous = ring.empty();
        if constexpr (!OVERLAPS)
            previous.arrive_if(lane() == 0);
    }
    wgmma_wait<0>();
    pin(sums);
    if constexpr (OVERLAPS)
        previous.arrive_if(count > 0 && lane() == 0);
}

// For the shortest tiles, mma.sync: a warp dequantizes beside it, and waits for no other warp. Its
// sums have the same bits.
template <class Format, class Ring, int TILES>
FP4_DEVICE void multiply_by_warp(Ring &ring, int strip, int count, int stride,
                                 float (&sums)[TILES][4]) {
    using Weights = StripStage<Format, Ring::DEPTH>;
    typename Weights::Offsets offsets(strip * Weights::BYTES);
    int halves[2] = {panel_offset(lane() % 8, lane() / 8),
                     panel_offset(lane() % 8, 4 + lane() / 8)};
#pragma unroll 1
    for (int stage = 0; stage < count; stage += stride, ring.advance(stride)) {
        ring.await_full();
        Weights weights(ring.weights(), offsets);
        uint4 right[Weights::FRAGMENTS / 2][TILES];
#pragma unroll
        for (int i = 0; i < Weights::FRAGMENTS / 2; i++)
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                right[i][tile] = load_matrices(ring.panels() + i / 2 * Ring::PANEL_BYTES +
                                               8 * tile * PANEL_ROW_BYTES + halves[i % 2]);
#pragma unroll
        for (int i = 0; i < Weights::FRAGMENTS; i++) {
            uint4 left = weights.operand(i);
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                mma(sums[tile], left, word_of(right[i / 2][tile], i % 2 * 2),
                    word_of(right[i / 2][tile], i % 2 * 2 + 1));
        }
        __syncwarp();
        ring.empty().arrive_if(lane() == 0);
    }
}

// Multiplies every `stride`th of the next `count` stages.
template <class Format, Wgmma POLICY, Filler FILLER, class Ring, int TILES>
FP4_DEVICE void multiply_stages(Ring &ring, int strip, int count, int stride,
                                float (&sums)[TILES][4]) {
    if constexpr (TILES <= 2)
        multiply_by_warp<Format>(ring, strip, count, stride, sums);
    else
        multiply_by_warpgroup<Format, POLICY, FILLER>(ring, strip, count, stride, sums);
}

} // namespace fp4

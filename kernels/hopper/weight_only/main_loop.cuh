// The main loop of a warp that multiplies packed weights out of a ring.
#pragma once

#include "kernels/hopper/weight_only/ring.cuh"

namespace fp4 {

// What writes a stage's panels. wgmma sees what threads wrote only after a fence.
enum class Filler { TMA, THREADS };

// Of a warp's lanes, those that mark a stage as empty. Before threads may write it again, racecheck
// wants an arrival from every reader.
template <Filler FILLER>
constexpr int RELEASERS = FILLER == Filler::THREADS ? WARP : 1;

template <Filler FILLER>
FP4_DEVICE void release_if(Barrier empty, bool condition) {
    empty.arrive_if(condition && (RELEASERS<FILLER> == WARP || lane() == 0));
}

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
                release_if<FILLER>(previous, stage > 0);
        }
        previous = ring.empty();
        if constexpr (!OVERLAPS)
            release_if<FILLER>(previous, true);
    }
    wgmma_wait<0>();
    pin(sums);
    if constexpr (OVERLAPS)
        release_if<FILLER>(previous, count > 0);
}

// Two of mma.sync's instructions for each tile of tokens.
template <int TILES>
struct FragmentPair {
    uint4 left[2], right[TILES];

    FP4_DEVICE void add_to(float (&sums)[TILES][4]) const {
#pragma unroll
        for (int i = 0; i < 2; i++)
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                mma(sums[tile], left[i], word_of(right[tile], 2 * i),
                    word_of(right[tile], 2 * i + 1));
    }
};

// For the shortest tiles, mma.sync: a warp dequantizes beside it, and waits for no other warp. Its
// sums have the same bits. What stays in flight here is half a stage, which is multiplied during
// the next one's loads. That pays where a scheduler has too few warps to hide them.
template <class Format, Wgmma POLICY, Filler FILLER, class Ring, int TILES>
FP4_DEVICE void multiply_by_warp(Ring &ring, int strip, int count, int stride,
                                 float (&sums)[TILES][4]) {
    using Weights = StripStage<Format, Ring::DEPTH>;
    constexpr int PAIRS = Weights::FRAGMENTS / 2;
    constexpr int PROMPT = POLICY == Wgmma::IN_FLIGHT ? PAIRS / 2 : PAIRS;
    typename Weights::Offsets offsets(strip * Weights::BYTES);
    int halves[2] = {panel_offset(lane() % 8, lane() / 8),
                     panel_offset(lane() % 8, 4 + lane() / 8)};
    FragmentPair<TILES> earlier[PAIRS] = {};
    auto catch_up = [&] {
#pragma unroll
        for (int i = PROMPT; i < PAIRS; i++)
            earlier[i].add_to(sums);
    };
#pragma unroll 1
    for (int stage = 0; stage < count; stage += stride, ring.advance(stride)) {
        ring.await_full();
        Weights weights(ring.weights(), offsets);
        FragmentPair<TILES> pairs[PAIRS];
#pragma unroll
        for (int i = 0; i < PAIRS; i++)
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                pairs[i].right[tile] = load_matrices(ring.panels() + i / 2 * Ring::PANEL_BYTES +
                                                     8 * tile * PANEL_ROW_BYTES + halves[i % 2]);
        catch_up();
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            pairs[i].left[0] = weights.operand(2 * i);
            pairs[i].left[1] = weights.operand(2 * i + 1);
            if (i < PROMPT)
                pairs[i].add_to(sums);
            earlier[i] = pairs[i];
        }
        __syncwarp();
        release_if<FILLER>(ring.empty(), true);
    }
    catch_up();
}

// For a warp that has no use for the next `count` stages.
template <Filler FILLER, class Ring>
FP4_DEVICE void pass_stages(Ring &ring, int count) {
#pragma unroll 1
    for (int stage = 0; stage < count; stage++, ring.advance()) {
        ring.await_full();
        __syncwarp();
        release_if<FILLER>(ring.empty(), true);
    }
}

// Multiplies every `stride`th of the next `count` stages.
template <class Format, Wgmma POLICY, Filler FILLER, class Ring, int TILES>
FP4_DEVICE void multiply_stages(Ring &ring, int strip, int count, int stride,
                                float (&sums)[TILES][4]) {
    if constexpr (TILES <= 2)
        multiply_by_warp<Format, POLICY, FILLER>(ring, strip, count, stride, sums);
    else
        multiply_by_warpgroup<Format, POLICY, FILLER>(ring, strip, count, stride, sums);
}

} // namespace fp4

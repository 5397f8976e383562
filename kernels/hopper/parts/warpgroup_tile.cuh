// A warpgroup's step on wgmma: the weights are dequantized in registers, and A is read from its
// panels.
#pragma once

#include "kernels/hopper/isa/wgmma.cuh"
#include "kernels/hopper/parts/warp_tile.cuh"

namespace fp4 {

// Turns the pieces of a step into the left operands of its instructions, two at a time.
template <class Format>
struct WideOperands {
    static constexpr int PAIRS = 4;
    // Of a batch that stays in flight. NVFP4's scales take longer to decode, and more must cover
    // that.
    static constexpr int FLYING_PAIRS = Format::FORMAT == FP4_NVFP4 ? 2 : 1;

    FP4_DEVICE OperandPair pair(const Piece (&halves)[2], int index) const {
        return widen_tile<Format>(halves, index);
    }
};

// `earlier_done` is called once the instructions of earlier steps have ended.
template <Wgmma POLICY, class Operands, class Sum, int TILES, class Notice>
FP4_DEVICE void multiply_panels(const Operands &operands, const Piece (&halves)[2],
                                PanelCursor panels, Sum (&sums)[TILES][4], Notice earlier_done) {
    constexpr int BATCH = POLICY == Wgmma::AWAITED ? 2 : Operands::FLYING_PAIRS;
#pragma unroll
    for (int first = 0; first < Operands::PAIRS; first += BATCH) {
        OperandPair left[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            // Were an operand computed after the fence, every wgmma would be waited for.
            left[i] = operands.pair(halves, first + i);
            pin(left[i].first);
            pin(left[i].second);
        }
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            int pair = first + i;
            PanelCursor right = panels + (pair / 2 * 8 * TILES * PANEL_ROW_BYTES + pair % 2 * 64);
            wgmma(sums, left[i].first, right);
            wgmma(sums, left[i].second, right + 32);
        }
        wgmma_commit();
        wgmma_wait<POLICY == Wgmma::AWAITED ? 0 : 1>();
        if (first == 0)
            earlier_done();
    }
}

} // namespace fp4

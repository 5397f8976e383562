// A warp's own pipeline of weights: asynchronous copies run several steps ahead into a ring in
// shared memory. No other warp touches it, so it needs no barrier.
#pragma once

#include "kernels/hopper/layouts.cuh"
#include "kernels/hopper/output.cuh"
#include "kernels/hopper/shared_memory.h"

namespace fp4 {

constexpr int SLOT_CODE_BYTES = 16 * FP4_STEP / 2;

// The copies and reads of one tile of 16 rows. K is a multiple of half a step, so a step is
// `whole`, or its second half is filled with zeros.
template <class Problem, class Format = typename Problem::Format>
struct TileFetch;

// In aiter-weight a step of a tile is 1024 contiguous bytes, which the lanes copy in order. In the
// slot, a piece's rows are swizzled so that both the copy and the read spread over the banks.
template <class Problem>
struct TileFetch<Problem, Mx> {
    const uint8_t *codes, *scales;
    int scale_byte;

    static FP4_DEVICE int slot_offset(int piece, int row) {
        return 256 * piece + 16 * (row ^ (2 * piece));
    }

    FP4_DEVICE void aim(const Call &call, int /*batch*/, int col) {
        const fp4_operand &b = call.args.b[0];
        codes = b.shuffled_data + aiter_weight_offset(col, 0, call.k) + 16 * lane();
        scales = b.shuffled_scales + aiter_scale_offset(col / 32 * 32, 0, call.k) + 8 * lane();
        scale_byte = int(aiter_scale_offset(col % 32 + group(), quad_lane(), 0));
    }

    FP4_DEVICE void copy(uint32_t slot, int step, bool whole) const {
        const uint8_t *from = codes + uint32_t(step) * SLOT_CODE_BYTES;
        copy_async<16>(slot + slot_offset(lane() / 16, lane() % 16), from, true);
        copy_async<16>(slot + slot_offset(lane() / 16 + 2, lane() % 16), from + 512, whole);
        copy_async<8>(slot + SLOT_CODE_BYTES + 8 * lane(), scales + uint32_t(step) / 2 * 256,
                      whole || lane() < 16);
    }

    FP4_DEVICE Piece read(uint32_t slot, int step, int half) const {
        return {
            shared_at<uint4>(slot + slot_offset(quad_lane(), group()) + 128 * half),
            shared_at<uint8_t>(slot + SLOT_CODE_BYTES + scale_byte + (step & 1) * 2 + 32 * half)};
    }
};

// Plain rows: each lane copies the pieces that it will read. A lane also copies the four scales of
// one row in one half of the step.
template <class Problem>
struct TileFetch<Problem, Nv> {
    const uint8_t *codes[2], *scales;

    FP4_DEVICE void aim(const Call &call, int batch, int col) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int row = batch * call.n + col + Problem::col_of(0, half) + group();
            codes[half] = call.args.b[Problem::product_of(half)].data +
                          int64_t(row) * (call.k / 2) + 16 * quad_lane();
        }
        int half = lane() / 8 % 2;
        scales = call.args.b[Problem::product_of(half)].shuffled_scales +
                 blocked_scale_offset(batch, call.n, call.k / Nv::BLOCK,
                                      col + Problem::col_of(0, half) + lane() % 8, lane() / 16 * 4);
    }

    FP4_DEVICE void copy(uint32_t slot, int step, bool whole) const {
#pragma unroll
        for (int half = 0; half < 2; half++)
            copy_async<16>(slot + 512 * half + 16 * lane(), codes[half] + uint32_t(step) * 64,
                           whole || quad_lane() < 2);
        copy_async<4>(slot + SLOT_CODE_BYTES + 4 * lane(), scales + uint32_t(step) * 1024,
                      whole || lane() < 16);
    }

    FP4_DEVICE Piece read(uint32_t slot, int /*step*/, int half) const {
        int copier = quad_lane() / 2 * 16 + 8 * half + group();
        return {shared_at<uint4>(slot + 512 * half + 16 * lane()),
                shared_at<uint16_t>(slot + SLOT_CODE_BYTES + 4 * copier + quad_lane() % 2 * 2)};
    }
};

template <class Problem, int ROWS>
class WeightRing {
  public:
    // The rings of the block's warps start at `rings`. This queues the first steps' copies.
    FP4_DEVICE WeightRing(const Call &call, const Place &place, uint32_t rings)
        : stages(call.tiling.stages), end_step(place.end_step), whole_steps(call.k / FP4_STEP),
          first_slot(rings + place.warp * min(stages, call.tiling.part_steps) * STAGE_BYTES),
          slot(first_slot) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            int col = place.col + Problem::col_of(place.col_warp * ROWS + r, 0);
            tiles[r].aim(call, place.batch, min(col, call.n - Problem::TILE_COLS));
        }
#pragma unroll 1
        for (int i = 0; i < stages; i++)
            fetch(place.first_step + i);
    }

    // Steps are taken in order. Taking one queues the step that reuses its slot.
    FP4_DEVICE void take(int step, Piece (&weights)[ROWS][2]) {
        wait_for_oldest();
        __syncwarp();
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int half = 0; half < 2; half++)
                weights[r][half] = tiles[r].read(slot + r * FP4_RING_SLOT_BYTES, step, half);
        __syncwarp();
        fetch(step + stages);
    }

  private:
    static constexpr int STAGE_BYTES = ROWS * FP4_RING_SLOT_BYTES;
    TileFetch<Problem> tiles[ROWS];
    int stages, end_step, whole_steps;
    uint32_t first_slot, slot;

    // Every step commits, even with nothing to copy, so that the count of pending commits holds.
    FP4_DEVICE void fetch(int step) {
        if (step < end_step) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                tiles[r].copy(slot + r * FP4_RING_SLOT_BYTES, step, step < whole_steps);
        }
        commit_copies();
        slot += STAGE_BYTES;
        if (slot == first_slot + stages * STAGE_BYTES)
            slot = first_slot;
    }

    // The instruction takes only a constant. Rounding down waits for more, never for less.
    FP4_DEVICE void wait_for_oldest() const {
        if (stages < 3)
            wait_for_copies<1>();
        if (stages < 4)
            wait_for_copies<2>();
        if (stages < 6)
            wait_for_copies<3>();
        if (stages < 8)
            wait_for_copies<5>();
        wait_for_copies<7>();
    }
};

} // namespace fp4

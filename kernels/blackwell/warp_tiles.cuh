// sm_120a has no tensor memory: its block-scaled instruction works on a warp's registers. One warp
// keeps a ring of stages filled, and eight each sum 32x32 of a 128x64 tile.
#pragma once

#include "kernels/blackwell/stage.cuh"

namespace fp4::blackwell {

constexpr int SUMMING_WARPS = 8, WARP_TILES_THREADS = (SUMMING_WARPS + 1) * WARP;
constexpr int SM120_SHARED_BYTES = 99 << 10;

template <fp4_format FORMAT, int PRODUCTS>
using WarpStage = StageOf<FORMAT, 64, PRODUCTS>;

template <class Stage>
struct WarpTile {
    int row, col; // in the block's tile
    int lane = thread_index() % WARP;
    float sums[Stage::PRODUCTS][2][4][4] = {}; // for 2 by 4 instructions of 16x8

    // A row's scales for the slice, in the low bytes.
    FP4_DEVICE static uint32_t scales(Stage stage, int operand, int row, int slice) {
        constexpr int SLICES = tile_span(Stage::FORMAT) / SLICE;
        return shared_at<uint32_t>(stage.scales(operand, slice / SLICES) + scales_offset(row)) >>
               slice % SLICES * 16;
    }

    // `first_col` is the block's, for finding B's scales in their tiles.
    FP4_DEVICE void multiply(Stage stage, int slice, int first_col) {
        uint32_t a[2][4], a_scales[2];
        FP4_UNROLL
        for (int i = 0; i < 2; i++) {
            load_matrices(a[i], stage.codes(0) + swizzled_offset(row + 16 * i + lane % 16,
                                                                 2 * slice + lane / 16));
            a_scales[i] = scales(stage, 0, row + 16 * i + lane / 4 + lane % 2 * 8, slice);
        }
        FP4_UNROLL
        for (int p = 0; p < Stage::PRODUCTS; p++) {
            uint32_t b[4]; // of two instructions
            FP4_UNROLL
            for (int j = 0; j < 4; j++) {
                if (j % 2 == 0)
                    load_matrices(b, stage.codes(1 + p) +
                                         swizzled_offset(col + 8 * j + lane % 8 + lane / 16 * 8,
                                                         2 * slice + lane / 8 % 2));
                uint32_t b_scales = scales(stage, 1 + p, first_col + col + 8 * j + lane / 4, slice);
                FP4_UNROLL
                for (int i = 0; i < 2; i++)
                    warp_multiply<Stage::FORMAT>(sums[p][i][j], a[i], b[j % 2 * 2],
                                                 b[j % 2 * 2 + 1], a_scales[i], b_scales);
            }
        }
    }

    FP4_DEVICE void write(const Output &output, Tile tile) const {
        Writer<Stage::PRODUCTS> writer(output);
        FP4_UNROLL
        for (int i = 0; i < 4; i++) {
            FP4_UNROLL
            for (int j = 0; j < 4; j++) {
                float pairs[Stage::PRODUCTS][2];
                FP4_UNROLL
                for (int p = 0; p < Stage::PRODUCTS; p++) {
                    pairs[p][0] = sums[p][i / 2][j][i % 2 * 2];
                    pairs[p][1] = sums[p][i / 2][j][i % 2 * 2 + 1];
                }
                writer.write(tile.batch, tile.row + row + 8 * i + lane / 4,
                             tile.col + col + 8 * j + lane % 4 * 2, pairs);
            }
        }
    }
};

template <class Stage>
FP4_DEVICE void multiply_in_warps(const Call &call) {
    int warp = warp_index();
    Tile tile = own_tile<Stage::COLS>();
    Ring<Stage> ring(call.stages);
    // Warps whose rows are all past the end of A take no part.
    int summing = 2 * divide_up(least(ROWS, call.output.m - tile.row), 32);
    if (thread_index() == 0)
        ring.init(1, summing);
    sync_warp();
    sync_block();
    if (warp == SUMMING_WARPS && elect())
        fetch_all(call, tile, ring);
    if (warp >= summing)
        return;

    WarpTile<Stage> own{warp / 2 * 32, warp % 2 * 32};
    Cursor<Stage> cursor{ring};
    for (int first = 0; first < call.k; first += STEP, cursor.advance()) {
        cursor.await_full();
        sync_warp();
        FP4_UNROLL
        for (int slice = 0; slice < STEP / SLICE; slice++)
            if (first + slice * SLICE < call.k)
                own.multiply(cursor.stage(), slice, tile.col);
        sync_warp();
        if (own.lane == 0)
            arrive(cursor.empty());
    }
    own.write(call.output, tile);
}

template <class Stage>
fp4_status plan_warp_tiles(fp4_plan *plan, fp4_config *, fp4_error *error) {
    return plan_stages<Stage>(plan, 120, Stage::most_stages(SM120_SHARED_BYTES, plan->task.shape.k),
                              error);
}

} // namespace fp4::blackwell

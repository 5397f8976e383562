// sm_100a: a block's columns of tensor memory, which hold each product's sums and then a stage's
// scales. A lane is a row of the stage's operand 0.
#pragma once

#include "kernels/blackwell/stage.cuh"

namespace fp4::blackwell {

template <class Stage>
struct Accumulators {
    static constexpr int SUM_COLUMNS = Stage::PRODUCTS * Stage::COLS;
    static constexpr int USED = SUM_COLUMNS + Stage::OPERANDS * Stage::TILES * TILE_COLUMNS;
    static constexpr int COLUMNS = USED <= 64 ? 64 : USED <= 128 ? 128 : USED <= 256 ? 256 : 512;
    static constexpr int OWNER = 1; // the warp that allocates and frees

    uint32_t start;

    // For the whole block. It also readies the ring, whose stages one commit empties.
    FP4_DEVICE Accumulators(const Ring<Stage> &ring, int warp, int fillers) {
        if (thread_index() == 0)
            ring.init(fillers, 1);
        if (warp == OWNER)
            allocate_columns(ring.columns(), COLUMNS);
        sync();
        start = shared_at<uint32_t>(ring.columns());
    }

    FP4_DEVICE void release(int warp) const {
        sync();
        if (warp == OWNER)
            free_columns(start, COLUMNS);
    }

    FP4_DEVICE static void sync() {
        sync_warp();
        fence_before_sync();
        sync_block();
        fence_after_sync();
    }

    FP4_DEVICE uint32_t scales(int operand, int tile) const {
        return start + SUM_COLUMNS + (operand * Stage::TILES + tile) * TILE_COLUMNS;
    }

    // For one thread: adds the stage that holds K from `first` on. `col` says where in their tiles
    // the scales of a narrow operand begin. The tensor core keeps the order of copies and
    // multiplies, so each stage's scales can replace the last one's.
    FP4_DEVICE void multiply(Stage stage, int first, int k, int col) const {
        constexpr int SPAN = tile_span(Stage::FORMAT);
        fence_after_sync();
        FP4_UNROLL
        for (int tile = 0; tile < Stage::TILES; tile++) {
            FP4_UNROLL
            for (int operand = 0; operand < Stage::OPERANDS; operand++)
                if (first + tile * SPAN < k)
                    copy_scales(scales(operand, tile),
                                scales_descriptor(stage.scales(operand, tile)));
        }
        FP4_UNROLL
        for (int slice = 0; slice < STEP / SLICE; slice++) {
            int tile = slice * SLICE / SPAN;
            FP4_UNROLL
            for (int p = 0; p < Stage::PRODUCTS; p++)
                if (first + slice * SLICE < k)
                    tensor_multiply<Stage::FORMAT>(
                        start + p * Stage::COLS, codes_descriptor(stage.codes(0), slice),
                        codes_descriptor(stage.codes(1 + p), slice),
                        instruction_descriptor(Stage::FORMAT, Stage::COLS, slice), scales(0, tile),
                        scales(1 + p, tile) + scales_column(col), first + slice > 0);
        }
    }

    // For one thread: all of K. Each stage is given back as soon as its multiplies are done.
    FP4_DEVICE void multiply_all(const Ring<Stage> &ring, int k, int col) const {
        Cursor<Stage> cursor{ring};
        for (int first = 0; first < k; first += STEP, cursor.advance()) {
            cursor.await_full();
            multiply(cursor.stage(), first, k, col);
            commit(cursor.empty());
        }
        commit(ring.done());
    }

    FP4_DEVICE static void await_sums(const Ring<Stage> &ring) {
        await(ring.done(), 0);
        sync_warp();
        fence_after_sync();
    }

    // A warp reaches only its own quarter of the lanes.
    FP4_DEVICE static int first_lane(int warp) { return warp % 4 * WARP; }

    FP4_DEVICE void load(float (&sums)[Stage::PRODUCTS][16], int warp, int col) const {
        FP4_UNROLL
        for (int p = 0; p < Stage::PRODUCTS; p++)
            load_columns(sums[p], start + (first_lane(warp) << 16) + p * Stage::COLS + col);
        await_loads(sums);
    }

    // For a whole warp: its rows of C, in `cols` of the tile's columns from `first` on.
    FP4_DEVICE void write(const Output &output, Tile tile, int warp, int first, int cols) const {
        Writer<Stage::PRODUCTS> writer(output);
        int row = tile.row + first_lane(warp);
        for (int col = first; col < first + cols && row < output.m; col += 16) {
            float sums[Stage::PRODUCTS][16];
            load(sums, warp, col);
            writer.write(tile.batch, row + thread_index() % WARP, tile.col + col, sums);
            sync_warp();
        }
    }
};

} // namespace fp4::blackwell

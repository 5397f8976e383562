// sm_100a, at its plainest: one thread has a stage fetched, then has it multiplied, and waits for
// each. Then four warps write the tile.
#pragma once

#include "kernels/blackwell/accumulators.cuh"

namespace fp4::blackwell {

constexpr int IN_TURN_THREADS = 4 * WARP;

template <class Stage>
FP4_DEVICE void multiply_in_turn(const Call &call) {
    int warp = warp_index();
    Tile tile = own_tile<Stage::COLS>();
    Ring<Stage> ring(1);
    Accumulators<Stage> sums(ring, warp, 1);
    if (warp == 0 && elect()) {
        Cursor<Stage> cursor{ring};
        for (int first = 0; first < call.k; first += STEP, cursor.advance()) {
            cursor.await_empty();
            fetch(call, tile, first, cursor);
            cursor.await_full();
            sums.multiply(cursor.stage(), first, call.k, tile.col);
            commit(cursor.empty());
        }
        commit(ring.done());
    }
    sync_warp();
    sums.await_sums(ring);
    sums.write(call.output, tile, warp, 0, Stage::COLS);
    sums.release(warp);
}

} // namespace fp4::blackwell

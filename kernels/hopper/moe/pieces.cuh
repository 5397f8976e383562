// How the blocks of a persistent product share out its pieces of work.
//
// One thread of a block takes the pieces, and queues them in shared memory for the other warps.
// After its first, a block takes whichever is next, since experts differ in their work. Where the
// blocks have sorted for themselves there is no counter, and they take the pieces in turn.
#pragma once

#include "kernels/hopper/isa/barrier.cuh"
#include "kernels/hopper/moe/routes.cuh"

namespace fp4 {

// A tile of one expert's pairs, by a tile of columns. The one after the last has no pairs.
struct Work {
    int expert, first, count, col;
};

class PieceQueue {
  public:
    FP4_DEVICE explicit PieceQueue(uint32_t address) : address(address) {}

    // One thread calls it, and then the block synchronises.
    FP4_DEVICE void init(int reader_warps) const {
#pragma unroll
        for (uint32_t i = 0; i < SLOTS; i++) {
            written(i).init(1);
            read(i).init(reader_warps * WARP);
        }
    }

    FP4_DEVICE void push(Work piece) {
        read(turn).wait(lap() ^ 1);
        store_shared(slot(turn), piece);
        written(turn++).arrive_if(true);
    }

    // A whole warp calls it.
    FP4_DEVICE Work pop() {
        written(turn).wait(lap());
        auto piece = load_shared<Work>(slot(turn));
        piece.count = uniform(piece.count);
        read(turn++).arrive_if(true); // an arrival vouches only for its own lane's load
        return piece;
    }

  private:
    static constexpr uint32_t SLOTS = 4, SLOT_BYTES = FP4_PIECE_QUEUE_BYTES / SLOTS;

    uint32_t address, turn = 0;

    FP4_DEVICE uint32_t lap() const {
        return turn / SLOTS % 2;
    }
    FP4_DEVICE uint32_t slot(uint32_t i) const {
        return address + i % SLOTS * SLOT_BYTES;
    }
    FP4_DEVICE Barrier written(uint32_t i) const {
        return {slot(i) + uint32_t(sizeof(Work))};
    }
    FP4_DEVICE Barrier read(uint32_t i) const {
        return {written(i).address + Barrier::BYTES};
    }
};

// Calls visit(piece, is_last, take_next) for each of the block's pieces. `is_last` means that too
// few remain for every block to have another. It calls take_next near its end, so that the choice
// is late and the counter's latency hidden. `taken` may be null.
template <class Visit>
FP4_DEVICE void take_pieces(const Routes &routes, int *taken, uint32_t col_tiles, int cols,
                            PieceQueue &queue, Visit visit) {
    uint32_t end = routes.counts->tiles * col_tiles;
#pragma unroll 1
    for (uint32_t index = blockIdx.x, next = 0; index < end; index = gridDim.x + next) {
        Tile tile = routes.tiles[index / col_tiles];
        Work piece = {tile.expert, tile.first, tile.count, int(index % col_tiles) * cols};
        queue.push(piece);
        visit(piece, index + gridDim.x >= end, [&] { next = taken ? atomicAdd(taken, 1) : index; });
    }
    queue.push({});
}

} // namespace fp4

// A block's epilogue. Its warps leave their sums in shared memory, as [part][token][column], and
// then all threads add the parts in ascending order. That also turns C^T into rows of C.
#pragma once

#include "kernels/hopper/output.cuh"

namespace fp4 {

// Calls visit(token, column) for each live group of four outputs in the block's tile, counted
// from its corner. `sharers` blocks divide the groups among them, a warp's worth at a time.
template <class Visit>
FP4_DEVICE void for_each_quad(const Call &call, const Place &place, int sharers, int share,
                              Visit visit) {
    int quads = call.tiling.cols / 4;
    int count = min(call.tiling.tokens, call.m - place.token) * quads;
    for (int item = (place.warp * sharers + share) * WARP + lane(); item < count;
         item += int(blockDim.x) * sharers) {
        int token = call.by_col_quads.divide(item);
        int col = 4 * (item - token * quads);
        if (place.col + col < call.n)
            visit(token, col);
    }
}

FP4_DEVICE int64_t output_index(const Call &call, const Place &place, int token, int col) {
    return int64_t(place.batch * call.m + place.token + token) * call.n + (place.col + col);
}

template <class Problem>
class TileSums {
  public:
    // Four floats of padding put the lanes of a warp in different banks.
    FP4_DEVICE TileSums(const Call &call, const Place &place)
        : call(call), place(place), token_bytes(4 * (Problem::PRODUCTS * call.tiling.cols + 4)),
          part_bytes(token_bytes * call.tiling.tokens) {}

    // The sums of the block's `tile`th 16 rows of weights, as a matrix instruction leaves them.
    template <int TILES>
    FP4_DEVICE void put(int tile, const float (&sums)[TILES][4]) const {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            uint32_t corner = address(2 * quad_lane(), Problem::product_of(half),
                                      Problem::col_of(tile, half) + group()) +
                              place.warp_part * part_bytes;
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                shared_at<float>(corner + 8 * i * token_bytes) = sums[i][2 * half];
                shared_at<float>(corner + (8 * i + 1) * token_bytes) = sums[i][2 * half + 1];
            }
        }
    }

    // Calls emit(index in C, sums) for each group of four outputs. All threads call this.
    template <class Emit>
    FP4_DEVICE void reduce(Emit emit) const {
        __syncthreads();
        add_parts(1, 0, emit, [&](uint32_t first, int part) {
            return shared_at<float4>(first + part * part_bytes);
        });
    }

    // The same where the blocks that share K may be a cluster: each reads all the others' parts
    // for its share of the outputs, and stays until they have read its own.
    template <class Emit>
    FP4_DEVICE void reduce_cluster(Emit emit) const {
        if (!call.tiling.clustered) {
            reduce(emit);
            return;
        }
        cluster_sync();
        add_parts(call.tiling.block_parts, place.block_part, emit, [&](uint32_t first, int part) {
            int rank = call.by_warp_parts.divide(part);
            return load_from_block(first + (part - rank * call.tiling.warp_parts) * part_bytes,
                                   rank);
        });
        cluster_meet();
    }

  private:
    const Call &call;
    const Place &place;
    int token_bytes, part_bytes;

    FP4_DEVICE uint32_t address(int token, int product, int col) const {
        return dynamic_shared() + token * token_bytes + 4 * (product * call.tiling.cols + col);
    }

    template <class Emit, class Load>
    FP4_DEVICE void add_parts(int blocks, int rank, Emit emit, Load load) const {
        constexpr int IN_FLIGHT = 4;
        int parts = blocks * call.tiling.warp_parts;
        for_each_quad(call, place, blocks, rank, [&](int token, int col) {
            float4 sums[Problem::PRODUCTS];
#pragma unroll
            for (int p = 0; p < Problem::PRODUCTS; p++) {
                uint32_t first = address(token, p, col);
                sums[p] = load(first, 0);
#pragma unroll 1
                for (int part = 1; part < parts; part += IN_FLIGHT) {
                    float4 next[IN_FLIGHT];
#pragma unroll
                    for (int i = 0; i < IN_FLIGHT; i++)
                        next[i] = part + i < parts ? load(first, part + i) : float4{};
#pragma unroll
                    for (float4 addend : next)
                        sums[p] = sums[p] + addend;
                }
            }
            emit(output_index(call, place, token, col), sums);
        });
    }
};

} // namespace fp4

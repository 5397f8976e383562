// The routing, as the caller gives it and as it is after the sort.
#pragma once

#include "kernels/cuda/isa/arithmetic.cuh"
#include "kernels/hopper/moe/tiling.h"

namespace fp4 {

struct Choices {
    const void *ids;
    int are_int64;
    int pairs, top, experts;

    static Choices of(const fp4_moe_launch &job) {
        return {job.args->ids, job.args->ids_are_int64 != 0, int(job.shape.m) * job.tiling.top,
                job.tiling.top, int(job.shape.l)};
    }

    // Its two words, or its one word twice. There is no branch, so several can be on their way.
    FP4_DEVICE uint2 id(int pair) const {
        const uint32_t *words = static_cast<const uint32_t *>(ids) + (pair << are_int64);
        return {words[0], words[are_int64]};
    }

    // -1 if no expert here takes it.
    FP4_DEVICE int expert_of(uint2 id) const {
        return id.x < uint32_t(experts) && !(are_int64 && id.y) ? int(id.x) : -1;
    }

    // Also -1 past the last pair.
    FP4_DEVICE int expert(int pair) const { return pair < pairs ? expert_of(id(pair)) : -1; }
};

struct PairWeights {
    const void *weights;
    int are_bf16;

    static PairWeights of(const fp4_moe_launch &job) {
        return {job.args->routing_weights, job.args->routing_weights_are_bf16};
    }

    FP4_DEVICE float at(int pair) const {
        return are_bf16
                   ? __uint_as_float(uint32_t(static_cast<const uint16_t *>(weights)[pair]) << 16)
                   : static_cast<const float *>(weights)[pair];
    }
};

// Some pairs of one expert, which are neighbours in the sorted order.
struct alignas(16) Tile {
    int expert, first, count;
};

struct Counts {
    int tiles;
    int taken[2]; // pieces of work of each product, beyond each block's first
};

struct Routes {
    Counts *counts;
    Tile *tiles;
    int *tokens; // of each sorted pair
    int *places; // of each of the caller's pairs in the sorted order, or -1
};

template <class T>
T *in_workspace(const fp4_moe_launch &job, int64_t fp4_moe_workspace::*part) {
    return reinterpret_cast<T *>(static_cast<uint8_t *>(job.args->base.workspace) +
                                 fp4_moe_workspace_of(job.shape, &job.tiling).*part);
}

inline Routes routes_of(const fp4_moe_launch &job) {
    return {in_workspace<Counts>(job, &fp4_moe_workspace::counts),
            in_workspace<Tile>(job, &fp4_moe_workspace::tiles),
            in_workspace<int>(job, &fp4_moe_workspace::tokens),
            in_workspace<int>(job, &fp4_moe_workspace::places)};
}

// Routes in shared memory, for a block that sorts a few pairs for itself.
struct FewRoutes {
    Tile tiles[FP4_FEW_PAIRS];
    int tokens[FP4_FEW_PAIRS], places[FP4_FEW_PAIRS];
    alignas(16) uint32_t keys[FP4_FEW_PAIRS];
    int leaders[FP4_FEW_PAIRS / WARP];
    Counts counts;

    // The whole block calls it. A thread counts the pairs that come before its own, so every block
    // arrives at the same order.
    FP4_DEVICE Routes sort(const Choices &choices, int tile_tokens) {
        int pair = int(threadIdx.x), expert = choices.expert(pair);
        bool is_sorter = pair < FP4_FEW_PAIRS;
        if (is_sorter)
            keys[pair] = expert;
        __syncthreads();
        int before = 0, count = 0, rank = 0;
        for (int i = 0; expert >= 0 && i < choices.pairs; i += 4) {
            uint4 four = *reinterpret_cast<const uint4 *>(keys + i);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                uint32_t other = word_of(four, j);
                before += other < uint32_t(expert);
                count += other == uint32_t(expert);
                rank += other == uint32_t(expert) && i + j < pair;
            }
        }
        bool leads_tile = expert >= 0 && rank % tile_tokens == 0;
        uint32_t in_warp = __ballot_sync(~0U, leads_tile);
        if (is_sorter && lane() == 0)
            leaders[pair / WARP] = __popc(in_warp);
        __syncthreads();
        int tile = __popc(in_warp & ((1U << lane()) - 1));
#pragma unroll
        for (int warp = 0; warp < FP4_FEW_PAIRS / WARP; warp++)
            tile += warp < pair / WARP ? leaders[warp] : 0;
        if (leads_tile)
            tiles[tile] = {expert, before + rank, min(count - rank, tile_tokens)};
        if (expert >= 0)
            tokens[before + rank] = pair / choices.top;
        if (is_sorter)
            places[pair] = expert >= 0 ? before + rank : -1;
        if (pair == FP4_FEW_PAIRS)
            counts.tiles = tile;
        __syncthreads();
        return {&counts, tiles, tokens, places};
    }
};
static_assert(sizeof(FewRoutes) <= FP4_FEW_PAIRS_BYTES);

} // namespace fp4

// One launch for few tokens. A block widens its slice of A once and keeps it in shared memory,
// while its warps stream the weights through their rings. A cluster shares K.
#pragma once

#include "kernels/hopper/activations.cuh"
#include "kernels/hopper/planners.h"
#include "kernels/hopper/warp_tile.cuh"
#include "kernels/hopper/weight_ring.cuh"

namespace fp4 {

// The block's steps of its live tokens, a row for each token.
struct ResidentSlice {
    int tokens, first_step, steps;

    FP4_DEVICE ResidentSlice(const Call &call, const Place &place)
        : tokens(min(call.tiling.tokens, call.m - place.token)),
          first_step(place.block_part * call.tiling.warp_parts * call.tiling.part_steps),
          steps(call.tiling.warp_parts * call.tiling.part_steps) {}

    FP4_DEVICE uint32_t row(int token) const {
        return dynamic_shared() + token * steps * WIDE_STEP_BYTES;
    }

    template <class Format>
    FP4_DEVICE void fill(const Call &call, const Place &place) const {
        constexpr int IN_FLIGHT = 4;
        int words = tokens * steps * STEP_WORDS;
        int stride = int(blockDim.x);
#pragma unroll 1
        for (int first = place.warp * WARP; first < words; first += IN_FLIGHT * stride) {
            ActivationWord<Format> loaded[IN_FLIGHT];
            uint32_t to[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                int item = first + i * stride + lane();
                int token = call.by_block_steps.divide(item / STEP_WORDS);
                int word = item - token * steps * STEP_WORDS;
                to[i] = row(token) + shared_word_offset(token, word);
                loaded[i].load(call, place.batch, place.token + token,
                               first_step * STEP_WORDS + word, item < words);
            }
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                if (first + i * stride >= words)
                    break;
                uint4 pairs = loaded[i].widened();
                if (first + i * stride + lane() < words)
                    store_shared(to[i], pairs);
            }
        }
    }
};

template <class Problem, int ROWS, int TILES>
__global__ void __launch_bounds__(FP4_PIPELINED_THREADS, ROWS *TILES <= 2 ? 2 : 1)
    resident_gemm(const __grid_constant__ Call call) {
    Place place(call);
    ResidentSlice slice(call, place);
    WeightRing<Problem, ROWS> ring(call, place, slice.row(slice.tokens));
    await_activations(call);
    Output<Problem> output(call);
    slice.fill<typename Problem::Format>(call, place);

    uint32_t pieces[TILES]; // where this lane's piece of step 0 would be, in each tile of tokens
#pragma unroll
    for (int i = 0; i < TILES; i++) {
        int token = min(8 * i + group(), slice.tokens - 1);
        pieces[i] = slice.row(token) + shared_word_offset(token, 4 * quad_lane()) -
                    slice.first_step * WIDE_STEP_BYTES;
    }
    __syncthreads();

    WarpTile<Problem, ROWS, TILES> tile;
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++) {
        Piece weights[ROWS][2];
        ring.take(step, weights);
        tile.multiply(weights, [&](int i, int word) {
            return shared_at<uint4>((pieces[i] ^ (16 * word)) + step * WIDE_STEP_BYTES);
        });
    }
    __syncthreads(); // the sums take the place of the slice and the rings
    tile.publish(call, place).reduce_cluster(output);
}

template <class Problem>
fp4_status launch_resident(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    bool two_rows = call.tiling.cols == 2 * Problem::TILE_COLS * call.tiling.col_warps;
    Kernel kernel = for_tokens<1, 2, 4>(call.tiling.tokens, [&]<int TILES>(Tiles<TILES>) -> Kernel {
        return two_rows ? resident_gemm<Problem, 2, TILES> : resident_gemm<Problem, 1, TILES>;
    });
    return launch_tiles(plan, call, kernel, Stage::FIRST, error);
}

} // namespace fp4

// For small M and short chains. A block quantizes its whole slice of A once and keeps it in shared
// memory, so the loop has no barrier. A cluster shares a longer K.
// Any shape whose slice of A fits, on sm_90.
#include "kernels/hopper/activations.cuh"
#include "kernels/hopper/cluster_sums.cuh"
#include "kernels/hopper/planners.h"
#include "kernels/hopper/warp_weights.cuh"

using namespace fp4;

namespace {

// The block's steps of its live tokens, a row for each token. A thread quantizes whole blocks of 32
// values: counting them by piece, then token, then step, every `blockDim.x`th.
class Slice {
  public:
    struct Block {
        uint4 values[4] = {};
    };

    FP4_DEVICE Slice(const Call &call, const Place &place)
        : tokens(min(call.tiling.tokens, call.m - place.token)),
          steps(call.tiling.warp_parts * call.tiling.part_steps) {
        int token_bits = bits_to_count(tokens);
        int quad = int(threadIdx.x / 4);
        int token = quad & ((1 << token_bits) - 1);
        int first_k = place.block_part * steps * FP4_STEP + 32 * quad_lane();
        step = token < tokens ? quad >> token_bits : steps;
        stride = int(blockDim.x / 4) >> token_bits;
        steps_in_k = min(steps, (call.k - first_k + FP4_STEP - 1) >> 7);
        from = call.args.a_bf16 + int64_t(place.token + token) * call.k + first_k;
        to = piece(token);
    }

    // Where this lane's piece of a token's first step is. Its words are at `piece ^ 16 word`.
    FP4_DEVICE uint32_t piece(int token) const {
        token = min(token, tokens - 1);
        return dynamic_shared() + token * steps * WIDE_STEP_BYTES +
               shared_word_offset(token, 4 * quad_lane());
    }

    FP4_DEVICE Block load_first() const { return load(step); }

    // Or the later blocks would queue in memory behind the weights.
    FP4_DEVICE void prefetch_rest() const {
#pragma unroll 1
        for (int later = step + stride; later < steps_in_k; later += stride)
            prefetch(from + later * FP4_STEP);
    }

    FP4_DEVICE void fill(Block block) {
#pragma unroll 1
        for (; step < steps; step += stride) {
            Block next = load(step + stride);
            EvenGrid grid = EvenGrid::of(largest_in_block(block.values));
#pragma unroll
            for (int word = 0; word < 4; word++)
                store_shared((to ^ (16 * word)) + step * WIDE_STEP_BYTES,
                             grid.pairs(block.values[word]));
            block = next;
        }
    }

  private:
    int tokens, steps, steps_in_k, step, stride;
    const uint16_t *from;
    uint32_t to;

    FP4_DEVICE Block load(int index) const {
        Block block;
        if (index < steps_in_k) {
#pragma unroll
            for (int word = 0; word < 4; word++)
                block.values[word] = load_early(from + (index * FP4_STEP + 8 * word));
        }
        return block;
    }
};

// Brings the warp's next few steps of weights into L2, behind the first loads of A.
FP4_DEVICE void prefetch_weights(const Call &call, const Place &place) {
    constexpr int MOST_STEPS = 4;
    int first = FP4_STEP * (place.first_step + 1);
    int end = min(FP4_STEP * min(place.end_step, place.first_step + 1 + MOST_STEPS), call.k);
    int col = place.col + 32 * place.col_warp + 16 * lane();
    if (first < end && lane() < 2 && col < call.n)
        prefetch_bulk(call.args.b[0].shuffled_data + aiter_weight_offset(col, first / 32, call.k),
                      8 * (end - first));
}

template <int TILES>
__global__ void __launch_bounds__(FP4_PIPELINED_THREADS, 1)
    multiply(const __grid_constant__ Call call) {
    Place place(call);
    WarpWeights<MxMm, 2> weights(call, place);
    auto present = weights.next();
    ClusterSums cluster(call, place, call.tiling.col_warps * 2 * TILES);
    Slice slice(call, place);
    await_activations(call);
    Slice::Block first_block = slice.load_first();
    if (call.tiling.part_steps > 1) {
        slice.prefetch_rest();
        prefetch_weights(call, place);
    }

    slice.fill(first_block);
    auto next = weights.next();
    uint32_t pieces[TILES]; // this lane's in the warp's present step, for each tile of tokens
#pragma unroll
    for (int i = 0; i < TILES; i++)
        pieces[i] = slice.piece(8 * i + group()) +
                    place.warp_part * call.tiling.part_steps * WIDE_STEP_BYTES;
    auto activations = [&](int i, int word) { return shared_at<uint4>(pieces[i] ^ (16 * word)); };
    __syncthreads();

    WarpSums<2, TILES> sums;
    multiply_step(
        sums, [&](int tile, int word) { return present.widened(tile, word); }, activations);
#pragma unroll 1
    for (int step = place.first_step + 1; step < place.end_step; step++) {
        present = next;
        next = weights.next();
#pragma unroll
        for (uint32_t &piece : pieces)
            piece += WIDE_STEP_BYTES;
        multiply_step(
            sums, [&](int tile, int word) { return present.widened(tile, word); }, activations);
    }
    cluster.add(sums, Output<MxMm>(call, place));
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    return launch_tiles(plan, call, call.tiling.tokens == 8 ? multiply<1> : multiply<2>,
                        Stage::FIRST, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/07_resident",
    .idea = "keep quantized A in shared memory, and split K in a cluster",
    .parameters = {FP4_RESIDENT_PARAMETERS},
    .plan = fp4_plan_resident,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

// A resident in shared memory, for small M. Builds on 05_split_k. New: a block quantizes its whole
// slice of A once, so the main loop has no barrier, and the blocks that share K are a cluster,
// which adds through distributed shared memory. Any shape whose slice of A fits.
// Built for sm_90a.
#include "kernels/hopper/parts/activations.cuh"
#include "kernels/hopper/parts/cluster_sums.cuh"
#include "kernels/hopper/parts/warp_weights.cuh"
#include "kernels/hopper/plan/estimates.h"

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

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    int across = fp4_chosen(choices, "across"), split = fp4_chosen(choices, "split");
    fp4_tiling tiling = {.tokens = fp4_chosen(choices, "tokens"),
                         .cols = 32 * across,
                         .col_warps = across,
                         .warp_parts = fp4_chosen(choices, "along"),
                         .block_parts = split,
                         .clustered = split > 1,
                         .overlap = fp4_chosen(choices, "overlap")};
    fp4_tiling_split(plan, &tiling);
    tiling.inbox_offset = int(fp4_min(tiling.tokens, plan->task.shape.m)) * tiling.warp_parts *
                          tiling.part_steps * WIDE_STEP_BYTES;
    tiling.shared_bytes = tiling.inbox_offset + fp4_inbox_bytes(&tiling, 1) + FP4_BARRIER_BYTES;
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    if (8 * tiling.col_warps * tiling.warp_parts % tiling.tokens != 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "16 tokens need an even number of warps");
    plan->expected_clocks = fp4_resident_clocks(plan, &tiling);
    return FP4_OK;
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    Kernel kernel = instance_for<8, 16>(
        call.tiling.tokens, []<int TOKENS>(Size<TOKENS>) { return multiply<TOKENS / 8>; });
    return launch_tiles(plan, call, kernel, Stage::FIRST, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/07_resident",
    .idea = "keep quantized A in shared memory, and split K in a cluster",
    .parameters =
        {{"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {8, 16}},
         {"across", "warps side by side, of 32 columns", FP4_BY_SHAPE, 6, {1, 2, 3, 4, 5, 8}},
         {"along", "warps of a block that share K", FP4_BY_SHAPE, 9, {1, 2, 3, 4, 5, 6, 7, 8, 14}},
         SPLIT,
         OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "05_split_k",
    .regime = FP4_FEW_TOKENS,
};

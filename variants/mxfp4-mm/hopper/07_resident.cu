// For small M and short chains. A block quantizes its whole slice of A once and keeps it in shared
// memory, so the loop has no barrier. The first step's weights are widened while A is still on its
// way, which at K = 512 is all of them. A cluster shares a longer K.
// Any shape whose slice of A fits, on sm_90.
#include "kernels/hopper/activations.cuh"
#include "kernels/hopper/cluster_sums.cuh"
#include "kernels/hopper/planners.h"
#include "kernels/hopper/shuffled_weights.cuh"

using namespace fp4;

namespace {

// The block's steps of its live tokens, a row for each token.
struct Slice {
    int tokens, first_step, steps;

    FP4_DEVICE Slice(const Call &call, const Place &place)
        : tokens(min(call.tiling.tokens, call.m - place.token)),
          first_step(place.block_part * call.tiling.warp_parts * call.tiling.part_steps),
          steps(call.tiling.warp_parts * call.tiling.part_steps) {}

    FP4_DEVICE int words() const { return tokens * steps * STEP_WORDS; }
    FP4_DEVICE uint32_t address(int token, int word) const {
        return dynamic_shared() + token * steps * WIDE_STEP_BYTES + shared_word_offset(token, word);
    }
};

// The words of the slice that a thread has in flight at once: `first`, and then every block's
// worth. Their addresses are known before A may be read.
class Batch {
  public:
    static constexpr int WORDS = 4;

    FP4_DEVICE Batch(const Call &call, const Place &place, const Slice &slice, int first)
        : left(slice.words() - first) {
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            int item = first + i * int(blockDim.x) + lane();
            int token = call.by_block_steps.divide(item / STEP_WORDS);
            int word = item - token * slice.steps * STEP_WORDS;
            int k = 8 * (slice.first_step * STEP_WORDS + word);
            to[i] = slice.address(token, word);
            from[i] = live(i, lane()) && k < call.k ? token * call.k + k : -1;
        }
        tile = call.args.a_bf16 + int64_t(place.token) * call.k;
    }

    FP4_DEVICE void load() {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            words[i].values = from[i] < 0 ? uint4{} : load_early<uint4>(tile + from[i]);
    }

    FP4_DEVICE void quantize() const {
#pragma unroll
        for (int i = 0; i < WORDS && live(i, 0); i++) {
            uint4 pairs = words[i].widened();
            if (live(i, lane()))
                store_shared(to[i], pairs);
        }
    }

  private:
    const uint16_t *tile;
    int left, from[WORDS];
    uint32_t to[WORDS];
    ActivationWord<Mx> words[WORDS];

    FP4_DEVICE bool live(int i, int lane) const {
        return i * int(blockDim.x) + lane < left;
    }
};

template <int TILES>
__global__ void __launch_bounds__(FP4_PIPELINED_THREADS, 1)
    multiply(const __grid_constant__ Call call) {
    Place place(call);
    ShuffledWeights weights(call, place);
    WeightStep present = weights.next();
    ClusterSums cluster(call, place, call.tiling.col_warps * 2 * TILES);
    Slice slice(call, place);
    Batch batch(call, place, slice, place.warp * WARP);
    await_activations(call);
    batch.load();

    WideWord wide[2][4];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        WideWord &word = wide[i / 4][i % 4] = present.widened(i / 4, i % 4);
        pin(word.first);
        pin(word.second);
    }
    WeightStep next = weights.next();

    batch.quantize();
    int stride = Batch::WORDS * int(blockDim.x);
#pragma unroll 1
    for (int first = place.warp * WARP + stride; first < slice.words(); first += stride) {
        Batch more(call, place, slice, first);
        more.load();
        more.quantize();
    }
    uint32_t pieces[TILES]; // where this lane's piece of the warp's present step is, in each tile
#pragma unroll
    for (int i = 0; i < TILES; i++)
        pieces[i] = slice.address(min(8 * i + group(), slice.tokens - 1), 4 * quad_lane()) +
                    (place.first_step - slice.first_step) * WIDE_STEP_BYTES;
    auto activations = [&](int i, int word) { return shared_at<uint4>(pieces[i] ^ (16 * word)); };
    __syncthreads();

    WarpSums<2, TILES> sums;
    multiply_step(
        sums, [&](int tile, int word) { return wide[tile][word]; }, activations);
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
    .idea = "keep quantized A in shared memory, widen weights while it loads, split K in a cluster",
    .parameters = {FP4_RESIDENT_PARAMETERS},
    .plan = fp4_plan_resident,
    .launch = launch,
    .replay = fp4_tiling_replay,
};

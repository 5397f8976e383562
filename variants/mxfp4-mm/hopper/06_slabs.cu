// A in shared memory, for large M. Builds on 04_fused. New: the warps of a block lie side by side
// along N and quantize A together, a slab of 128 values of K at a time. Slabs are double-buffered,
// so a step has one barrier. Any shape.
#include "kernels/hopper/parts/activations.cuh"
#include "kernels/hopper/parts/warp_weights.cuh"

using namespace fp4;

namespace {

template <int TILES, int THREADS>
struct Slab {
    static constexpr int BYTES = 8 * TILES * WIDE_STEP_BYTES;
    static constexpr int TOKENS_AT_ONCE = THREADS / STEP_WORDS;
    static constexpr int WORDS = 8 * TILES / TOKENS_AT_ONCE;
    ActivationWord<Mx> words[WORDS];

    static FP4_DEVICE uint32_t address(int step, int token, int word) {
        return dynamic_shared() + (step & 1) * BYTES + token * WIDE_STEP_BYTES +
               shared_word_offset(token, word);
    }
    static FP4_DEVICE int own_token(int i) {
        return i * TOKENS_AT_ONCE + int(threadIdx.x) / STEP_WORDS;
    }
    static FP4_DEVICE int own_word() { return int(threadIdx.x) % STEP_WORDS; }

    FP4_DEVICE Slab(const Call &call, const Place &place, int step) {
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            int token = place.token + own_token(i);
            words[i] = load_word<Mx>(call, 0, token, step * STEP_WORDS + own_word());
        }
    }

    FP4_DEVICE void quantize(int step) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            store_shared(address(step, own_token(i), own_word()), words[i].widened());
    }
};

template <int TILES, int THREADS>
__global__ void __launch_bounds__(THREADS) multiply(const __grid_constant__ Call call) {
    using Slab = Slab<TILES, THREADS>;
    Place place(call);
    WarpWeights<MxMm, 2> weights(call, place);
    auto next = weights.next();
    await_activations(call);
    Slab(call, place, 0).quantize(0);
    __syncthreads();

    WarpSums<2, TILES> sums;
#pragma unroll 1
    for (int step = 0; step < call.steps; step++) {
        Slab next_slab(call, place, step + 1);
        auto present = next;
        next = weights.next();
        multiply_step(
            sums, [&](int tile, int word) { return present.widened(tile, word); },
            [&](int i, int word) {
                return shared_at<uint4>(
                    Slab::address(step, 8 * i + group(), 4 * quad_lane() + word));
            });
        next_slab.quantize(step + 1);
        __syncthreads();
    }
    sums.each(place, Output<MxMm>(call, place));
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    auto fills_card = [&](int tokens, int warps) {
        return fp4_tiles(plan, tokens, 32 * warps) >= plan->device->units;
    };
    int tallest = 64;
    while (tallest > 16 && (tallest / 2 >= plan->task.shape.m || !fills_card(tallest, 4)))
        tallest /= 2;
    int tokens = fp4_settle(choices, "tokens", tallest);
    int warps = fp4_settle(choices, "warps", fills_card(tokens, 16) ? 8 : 4);

    fp4_tiling tiling = {.tokens = tokens,
                         .cols = 32 * warps,
                         .col_warps = warps,
                         .warp_parts = 1,
                         .block_parts = 1,
                         .overlap = fp4_chosen(choices, "overlap")};
    fp4_tiling_split(plan, &tiling);
    tiling.shared_bytes = 2 * tokens * WIDE_STEP_BYTES;
    return fp4_tiling_adopt(plan, tiling, FP4_DIRECT_THREADS, error);
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    Kernel kernel = instance_for<16, 32, 64>(call.tiling.tokens, [&]<int TOKENS>(Size<TOKENS>) {
        return instance_for<4, 8>(call.tiling.col_warps, []<int WARPS>(Size<WARPS>) {
            return multiply<TOKENS / 8, WARPS * WARP>;
        });
    });
    return launch_tiles(plan, call, kernel, Stage::FIRST, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/06_slabs",
    .idea = "share A in a block, and quantize its next slab while multiplying this one",
    .parameters = {{"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 3, {16, 32, 64}},
                   {"warps", "warps of a block, each with 32 columns", FP4_BY_SHAPE, 2, {4, 8}},
                   OVERLAP},
    .plan = by_rule<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "04_fused",
    .regime = FP4_MANY_TOKENS,
};

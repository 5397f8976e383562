// Two stages again, for large M. Four wavefronts share 64x64 outputs through LDS, so each operand
// is loaded once for two of them, and the 32x32x64 instruction halves the operands per product.
// While one span is multiplied the next is on its way to the other buffer. Any shape.
#include "kernels/cdna4/two_stage.hpp"

using namespace fp4;

constexpr int SIDE = 64, WAVES = 4;

// One operand over a span, in the order of aiter-weight: by group, block and row.
struct Slab {
    Words codes[SIDE / 16][8][16];
};

struct Buffer {
    Slab weights, tokens;
};

// A thread's share of a slab, and the scales that it will give to the four instructions.
struct Share {
    Words codes[2];
    uint32_t scales[2];
};

// `half` is the wavefront's half of the slab's rows.
FP4_DEVICE Share fetch(const Shuffled &from, int first_group, int half, int span) {
    int row = lane() % 16;
    Share share = {};
    FP4_UNROLL
    for (int i = 0; i < 2; i++) {
        share.codes[i] =
            load_codes(from, first_group + wave(), 8 * span + 4 * i + lane() / 16, row);
        // opsel is one for all lanes, so those of the second group shift their bytes into place.
        share.scales[i] =
            load_scales(from, first_group + 2 * half, span, 2 * i + lane() / 32, row) >>
            lane() / 16 % 2 * 8;
    }
    return share;
}

FP4_DEVICE void stash(Slab &slab, const Share &share) {
    slab.codes[wave()][lane() / 16][lane() % 16] = share.codes[0];
    slab.codes[wave()][4 + lane() / 16][lane() % 16] = share.codes[1];
}

FP4_DEVICE Words operand(const Slab &slab, int half, int step) {
    return slab.codes[2 * half + lane() / 16 % 2][2 * step + lane() / 32][lane() % 16];
}

template <int STEP>
FP4_DEVICE Sums16 add_step(const Buffer &buffer, const Share &weights, const Share &tokens,
                           Sums16 sums) {
    return mfma_32x32x64<STEP / 2 * 2>(
        operand(buffer.weights, wave() % 2, STEP), weights.scales[STEP % 2],
        operand(buffer.tokens, wave() / 2, STEP), tokens.scales[STEP % 2], sums);
}

FP4_KERNEL multiply(Call call) {
    HIP_DYNAMIC_SHARED(Buffer, buffers)
    int group = SIDE / 16 * int(blockIdx.x), token_group = SIDE / 16 * int(blockIdx.y);
    Share next_weights = fetch(weights_of(call), group, wave() % 2, 0);
    Share next_tokens = fetch(tokens_of(call), token_group, wave() / 2, 0);
    Sums16 sums = {};
    for (int span = 0; span < spans_of(call); span++) {
        // One barrier is enough: all have passed the last one, so none still reads this buffer.
        Buffer &buffer = buffers[span % 2];
        Share weights = next_weights, tokens = next_tokens;
        stash(buffer.weights, weights);
        stash(buffer.tokens, tokens);
        barrier();
        int next = least(span + 1, spans_of(call) - 1);
        next_weights = fetch(weights_of(call), group, wave() % 2, next);
        next_tokens = fetch(tokens_of(call), token_group, wave() / 2, next);
        sums = add_step<0>(buffer, weights, tokens, sums);
        sums = add_step<1>(buffer, weights, tokens, sums);
        sums = add_step<2>(buffer, weights, tokens, sums);
        sums = add_step<3>(buffer, weights, tokens, sums);
    }
    int token = 16 * token_group + wave() / 2 * 32 + lane() % 32;
    int col = 16 * group + wave() % 2 * 32 + lane() / 32 * 4;
    FP4_UNROLL
    for (int i = 0; i < 16; i += 4)
        store(call, token, col + 2 * i, Sums4{sums[i], sums[i + 1], sums[i + 2], sums[i + 3]});
}

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    plan_first_stage(plan);
    offer(plan, Step::LDS_TILES);
    return plan_tiles(plan, SIDE, SIDE, WAVES, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    FP4_TRY(launch_first_stage(plan, args, error));
    return launch_grid(plan, args, FP4_HANDLE(multiply), tile_grid(plan, 2 * sizeof(Buffer)),
                       error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/05_lds_tiles",
    .idea = "32x32x64 instructions on tiles that are double-buffered in LDS",
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "02_shuffle_loads",
    .regime = FP4_MANY_TOKENS,
};

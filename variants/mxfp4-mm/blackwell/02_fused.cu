// One launch. The operands change sides, so that 128 rows of B fill the instruction and 32 tokens
// are its narrow side. TMA brings B's codes, while eight warps quantize A and gather
// B's scales straight into the stage. sm_100a; any shape, but every block quantizes its tokens
// anew.
// Built for sm_100a.
#include "kernels/blackwell/accumulators.cuh"
#include "kernels/blackwell/quantize.cuh"

using namespace fp4::blackwell;

constexpr int TOKENS = 32, BLOCKS = STEP / BLOCK, WORKERS = TOKENS * BLOCKS;
using Stage = StageOf<FP4_MXFP4, TOKENS, 1>;
static_assert(WORKERS == ROWS * Stage::TILES);

namespace {

struct FusedCall {
    fp4_tensor_map_bytes b_codes;
    const uint8_t *b_scales;
    const uint16_t *a;
    Output output;
    int k, stages;
};

// A worker's share of a step: one block of one token, and four scales of one row of B.
struct Share {
    int worker;
    Values values;
    uint32_t b_scales;

    FP4_DEVICE void load(const FusedCall &call, Tile tile, int first) {
        int token = tile.row + worker / BLOCKS, start = first + worker % BLOCKS * BLOCK;
        int row = tile.col + worker / Stage::TILES;
        values = {};
        if (token < call.output.m && start < call.k)
            values.load(call.a + int64_t(token) * call.k + start);
        b_scales = row < call.output.n
                       ? load_scales(call.b_scales, row, first / BLOCK + worker % Stage::TILES * 4,
                                     call.k / BLOCK)
                       : 0;
    }

    FP4_DEVICE void store(Stage stage) const {
        int token = worker / BLOCKS, block = worker % BLOCKS;
        uint32_t codes[4];
        uint8_t scale = values.quantize(codes);
        store_words(shared_pointer(stage.codes(1) + swizzled_offset(token, block)), codes);
        // The copy to tensor memory takes a whole tile, so the rows beyond the tokens are set too.
        FP4_UNROLL
        for (int row = 0; row < ROWS; row += TOKENS)
            shared_at<uint8_t>(stage.scales(1, block / 4) + scales_offset(row + token) +
                               block % 4) = scale;
        shared_at<uint32_t>(stage.scales(0, worker % Stage::TILES) +
                            scales_offset(worker / Stage::TILES)) = b_scales;
    }
};

FP4_DEVICE void fetch_weights(const FusedCall &call, Tile tile, const Ring<Stage> &ring) {
    Cursor<Stage> cursor{ring};
    for (int first = 0; first < call.k; first += STEP, cursor.advance()) {
        cursor.await_empty();
        arrive_expecting(cursor.full(), ROWS * ROW_BYTES);
        copy_box(cursor.stage().codes(0), call.b_codes, first / 8, tile.col, 0, cursor.full());
    }
}

// The next step's loads are in flight while this one's are quantized.
FP4_DEVICE void quantize_tokens(const FusedCall &call, Tile tile, const Ring<Stage> &ring) {
    Cursor<Stage> cursor{ring};
    Share next = {thread_index() - 2 * WARP};
    next.load(call, tile, 0);
    for (int first = 0; first < call.k; first += STEP, cursor.advance()) {
        Share present = next;
        next.load(call, tile, first + STEP);
        cursor.await_empty();
        present.store(cursor.stage());
        publish_shared();
        arrive(cursor.full());
    }
}

// A lane of tensor memory is a column of C, so a warp's stores of one token lie side by side.
FP4_DEVICE void write_tokens(const Output &output, Tile tile, const Accumulators<Stage> &sums,
                             int warp) {
    int first = (warp - 2) / 4 * 16, col = tile.col + sums.first_lane(warp) + thread_index() % WARP;
    float values[1][16];
    sums.load(values, warp, first);
    FP4_UNROLL
    for (int i = 0; i < 16; i++) {
        int64_t token = tile.row + first + i;
        if (token < output.m && col < output.n)
            static_cast<uint16_t *>(output.c)[token * output.n + col] =
                uint16_t(bf16_pair(values[0][i], 0));
    }
}

FP4_DEVICE void quantize_and_multiply(const FusedCall &call) {
    int warp = warp_index();
    Tile tile = {block_index(0) * TOKENS, block_index(1) * ROWS, 0};
    Ring<Stage> ring(call.stages);
    Accumulators<Stage> sums(ring, warp, 1 + WORKERS);
    if (warp == 0) {
        if (elect())
            fetch_weights(call, tile, ring);
    } else if (warp == 1) {
        if (elect())
            sums.multiply_all(ring, call.k, 0);
    } else {
        quantize_tokens(call, tile, ring);
        sums.await_sums(ring);
        write_tokens(call.output, tile, sums, warp);
    }
    sums.release(warp);
}

} // namespace

FP4_KERNEL(multiply, 2 * WARP + WORKERS, FusedCall, quantize_and_multiply);

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    FP4_TRY(plan_stages<Stage>(plan, 100, Stage::most_stages(plan->device->shared_bytes, shape.k),
                               error));
    plan->tile_rows = TOKENS;
    plan->tile_cols = ROWS;
    // Only a rank, ahead of step 1 where a second launch should cost more than quantizing anew.
    plan->expected_clocks = shape.m <= 2 * TOKENS && shape.k <= 2048 ? 1 : 3;
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    FusedCall call = {.b_scales = args->b[0].scales,
                      .a = args->a_bf16,
                      .output = output_of(plan, args),
                      .k = int(shape.k),
                      .stages = int(plan->details[DETAIL_STAGES])};
    FP4_TRY(map_codes(plan, args->b[0].data, shape.n, ROWS, &call.b_codes, error));
    return multiply.queue(plan->device, call,
                          {.grid = {fp4_divide_up(shape.m, TOKENS), fp4_divide_up(shape.n, ROWS)},
                           .shared_bytes = Stage::shared_bytes(call.stages),
                           .stream = args->stream},
                          error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/blackwell/02_fused",
    .idea = "warps quantize A into the stages, and B takes the instruction's wide side",
    .plan = plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "01_two_stage",
    .regime = FP4_SHORT_K,
};

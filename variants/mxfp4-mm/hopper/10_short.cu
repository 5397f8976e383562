// The least latency, for K up to 512. Builds on 07_resident. New: a warp has one step of K, so
// there is no loop; the shape of the block is compiled in; and the arguments fit one line of the
// constant cache. On sm_90.
#include "kernels/cuda/formats/layouts.cuh"
#include "kernels/hopper/parts/partial_sums.cuh"
#include "kernels/hopper/parts/token_rows.cuh"
#include "kernels/hopper/plan/estimates.h"

using namespace fp4;

namespace {

constexpr int STEPS = FP4_SHORT_STEPS;

// A call that overlaps the previous one loads its weights first, and dequantizes them while A is on
// its way. Otherwise A goes first, and dequantizing hides the latency of shared memory.
enum class LoadsFirst { WEIGHTS, ACTIVATIONS };

struct ShortCall {
    const uint16_t *a;
    const uint8_t *codes, *scales;
    uint16_t *c;
    uint32_t m, n, k, is_eager;
};

// A block has 2 HALF tokens: rows g and g + 8 of an instruction are tokens g and g + HALF. Each of
// ACROSS warps side by side has WIDE tiles of 8 columns.
template <int HALF, int ACROSS, int WIDE>
class Warp {
  public:
    FP4_DEVICE explicit Warp(const ShortCall &call)
        : call(call), step(threadIdx.x / WARP % STEPS),
          side(ACROSS == 1 ? 0 : threadIdx.x / (WARP * STEPS)), token(blockIdx.x * 2 * HALF),
          col((blockIdx.y * ACROSS + side) * 8 * WIDE) {}

    // Addresses are clamped to N and K. What is read for K's padding is multiplied by zeros of A.
    FP4_DEVICE void load_weights() {
        uint32_t piece = min(4 * step + quad_lane(), call.k / 32 - 1);
        uint32_t first = min(col, call.n - 8) / (8 * WIDE) * (8 * WIDE);
        const uint8_t *codes =
            call.codes + uint32_t(aiter_weight_offset(first + group(), piece, call.k));
        const uint8_t *scales =
            call.scales + uint32_t(aiter_scale_offset(first + group(), piece, call.k));
        const uint8_t *later_codes = codes + (first + 16 < call.n ? 8 * call.k : 0);
#pragma unroll
        for (int j = 0; j < WIDE; j++)
            weights[j] = {
                load_early((j < 2 ? codes : later_codes) + aiter_weight_offset(8 * j % 16, 0, 0),
                           READ_ONCE),
                load_scales_early<1>(scales + aiter_scale_offset(8 * j, 0, 0), READ_ONCE)};
    }

    // Half a warp takes a step of two tokens. Rows are clamped to M.
    FP4_DEVICE void locate_activations() {
#pragma unroll
        for (int i = 0; i < 2 * TURNS; i++) {
            uint32_t row = min(token + own_row(i / 2) + i % 2 * HALF, call.m - 1);
            sources[i / 2][i % 2] = call.a + (row * call.k + own_k());
        }
    }

    FP4_DEVICE void load_activations() {
#pragma unroll
        for (int i = 0; i < 2 * TURNS; i++)
            if (has_turn(i / 2) && own_k() < call.k)
                values[i / 2][i % 2] = load_early(sources[i / 2][i % 2]);
    }

    // Everything else that can be known while the loads are under way.
    FP4_DEVICE void locate_the_rest() {
        uint32_t row = token + group();
        uint32_t first = col + 8 * step + 2 * quad_lane();
        bool stores = step < WIDE && first < call.n && group() < HALF;
        at = {.output = call.c + (uint64_t(row) * call.n + first),
              .rows_left = stores ? int(call.m - row) : 0,
              .written = operand_address(own_row(0), own_word()),
              .read = operand_address(group() % HALF, 4 * quad_lane()),
              .given = part_address(0, step),
              .added = part_address(step, 0)};
        hold_here(call.k & 1, at, weights);
    }

    FP4_DEVICE void finish_locating() {
        hold_here(call.k & 1, sources);
    }

    FP4_DEVICE void hold_back_weights() {
        hold_here(call.k & 1, col);
    }

    FP4_DEVICE void widen_weights_now() {
#pragma unroll
        for (int i = 0; i < 4 * WIDE; i++)
            wide[i / 4][i % 4] = widen_weights<Mx>(weights[i / 4], i % 4);
        hold_here(call.k & 1, wide, values);
    }

    FP4_DEVICE void share_activations() {
#pragma unroll
        for (int i = 0; i < TURNS; i++) {
            if (!has_turn(i))
                break;
            share_word(values[i], at.written + i * 2 * ACROSS * WIDE_STEP_BYTES, OPERAND_BYTES);
        }
        if constexpr (ACROSS == 1)
            __syncwarp();
        else
            __syncthreads();
    }

    template <LoadsFirst FIRST>
    FP4_DEVICE void multiply() const {
        float sums[WIDE][4] = {};
        multiply_token_rows(sums, at.read, OPERAND_BYTES, [&](int j, int word) {
            return FIRST == LoadsFirst::WEIGHTS ? wide[j][word]
                                                : widen_weights<Mx>(weights[j], word);
        });
#pragma unroll
        for (int j = 0; j < WIDE; j++)
            store_shared(at.given + j * STEPS * FRAGMENT_BYTES,
                         float4{sums[j][0], sums[j][1], sums[j][2], sums[j][3]});
        __syncthreads();
    }

    // The warp of step j adds up tile j.
    FP4_DEVICE void store() const {
        static_assert(WIDE <= STEPS);
        if (at.rows_left <= 0)
            return;
        auto total = load_shared<float4>(at.added);
#pragma unroll
        for (int part = 1; part < STEPS; part++)
            total = total + load_shared<float4>(at.added + part * FRAGMENT_BYTES);
        store_global(at.output, bf16_pair(total.x, total.y));
        if (at.rows_left > HALF)
            store_global(at.output + HALF * call.n, bf16_pair(total.z, total.w));
    }

  private:
    static constexpr int TURNS = (HALF / 2 + ACROSS - 1) / ACROSS;
    static constexpr int OPERAND_BYTES = STEPS * HALF * WIDE_STEP_BYTES;
    const ShortCall &call;
    uint32_t step, side, token, col;
    const uint16_t *sources[TURNS][2];
    struct {
        uint16_t *output;
        int64_t rows_left;
        uint32_t written, read, given, added; // in shared memory: A, and then the sums
    } at;
    Piece weights[WIDE];
    uint4 wide[WIDE][4], values[TURNS][2] = {};

    static FP4_DEVICE int own_word() {
        return lane() % STEP_WORDS;
    }
    FP4_DEVICE uint32_t own_k() const {
        return FP4_STEP * step + 8 * own_word();
    }
    FP4_DEVICE int own_row(int turn) const {
        return 2 * (turn * ACROSS + side) + lane() / STEP_WORDS;
    }
    FP4_DEVICE bool has_turn(int turn) const {
        return (turn + 1) * ACROSS <= HALF / 2 || turn * ACROSS + side < HALF / 2;
    }

    // Shared memory has the first operand of each word, then the second, then the parts' sums.
    FP4_DEVICE uint32_t operand_address(int row, int word) const {
        return dynamic_shared() + (step * HALF + row) * WIDE_STEP_BYTES +
               shared_word_offset(row, word);
    }
    FP4_DEVICE uint32_t part_address(int tile, int part) const {
        return dynamic_shared() + 2 * OPERAND_BYTES +
               ((side * WIDE + tile) * STEPS + part) * FRAGMENT_BYTES + 16 * lane();
    }
};

template <int HALF, int ACROSS, int WIDE, LoadsFirst FIRST>
__global__ void __launch_bounds__(WARP *STEPS *ACROSS, ACROSS *WIDE <= 8 ? 2 : 1)
    multiply(const __grid_constant__ ShortCall call) {
    Warp<HALF, ACROSS, WIDE> warp(call);
    if constexpr (FIRST == LoadsFirst::WEIGHTS) {
        warp.load_weights();
        if (call.is_eager)
            let_successor_start();
        warp.locate_activations();
        warp.finish_locating();
        wait_for_predecessor();
        let_successor_start();
        warp.load_activations();
        warp.locate_the_rest();
        warp.widen_weights_now();
    } else {
        warp.locate_activations();
        warp.load_activations();
        warp.hold_back_weights();
        warp.load_weights();
        warp.locate_the_rest();
    }
    warp.share_activations();
    warp.template multiply<FIRST>();
    warp.store();
}

fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    int across = fp4_chosen(choices, "across");
    if (fp4_steps(plan) > STEPS)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs K up to %d", STEPS * FP4_STEP);
    fp4_tiling tiling = {.tokens = fp4_chosen(choices, "tokens"),
                         .cols = 8 * across * fp4_chosen(choices, "wide"),
                         .col_warps = across,
                         .warp_parts = STEPS,
                         .block_parts = 1,
                         .part_steps = 1,
                         .overlap = fp4_chosen(choices, "overlap")};
    tiling.inbox_offset = STEPS * tiling.tokens * WIDE_STEP_BYTES;
    tiling.shared_bytes = tiling.inbox_offset + STEPS * 16 * tiling.cols * int(sizeof(float));
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    plan->expected_clocks = fp4_short_clocks(plan, &tiling);
    return FP4_OK;
}

template <int HALF, int ACROSS>
auto kernel_for(const fp4_tiling &tiling) {
    return instance_for<16, 32>(tiling.cols / ACROSS, [&]<int COLS>(Size<COLS>) {
        return tiling.overlap ? multiply<HALF, ACROSS, COLS / 8, LoadsFirst::WEIGHTS>
                              : multiply<HALF, ACROSS, COLS / 8, LoadsFirst::ACTIVATIONS>;
    });
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    const fp4_tiling &tiling = call.tiling;
    auto kernel = instance_for<4, 8, 16>(tiling.tokens, [&]<int TOKENS>(Size<TOKENS>) {
        return instance_for<1, 2, 3, 4>(tiling.col_warps, [&]<int ACROSS>(Size<ACROSS>) {
            return kernel_for<TOKENS / 2, ACROSS>(tiling);
        });
    });
    ShortCall parameters = {args->a_bf16,
                            args->b[0].shuffled_data,
                            args->b[0].shuffled_scales,
                            static_cast<uint16_t *>(args->c),
                            uint32_t(call.m),
                            uint32_t(call.n),
                            uint32_t(call.k),
                            tiling.overlap == FP4_EAGER_OVERLAP};
    return launch_kernel(plan->device, kernel, parameters, tile_launch(plan, call, Stage::FIRST),
                         error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/10_short",
    .idea = "for a short K, no loop and nothing left to work out on the device",
    .parameters = {{"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 3, {4, 8, 16}},
                   {"across", "warps side by side", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},
                   {"wide", "tiles of 8 columns in a warp", FP4_BY_SHAPE, 2, {2, 4}},
                   OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "07_resident",
    .regime = FP4_SHORT_K,
};

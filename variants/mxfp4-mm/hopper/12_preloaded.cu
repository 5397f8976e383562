// Weights in shared memory before A arrives, for up to 16 tokens and a few megabytes. Builds on
// 11_decode. New: TMA loads all of a block's weights while the previous call still runs. Columns
// come in eights, which spreads them evenly over the warp schedulers, and a cluster shares K. Any
// shape whose slices fit.
// Built for sm_90a.
#include "kernels/hopper/isa/cluster.cuh"
#include "kernels/hopper/parts/partial_sums.cuh"
#include "kernels/hopper/parts/staged_weights.cuh"
#include "kernels/hopper/parts/token_rows.cuh"
#include "kernels/hopper/plan/estimates.h"

using namespace fp4;

namespace {

constexpr int OPERAND_BYTES = 8 * WIDE_STEP_BYTES; // a step has two
constexpr int MOST_BLOCKS = 8, MOST_THREADS = 768;

// Where things are in shared memory, by the block's own steps.
struct Layout {
    uint32_t activations, scales, inbox, barriers;
    int code_bytes, scale_bytes;

    FP4_DEVICE explicit Layout(const fp4_tiling &tiling)
        : activations(dynamic_shared() + tiling.stages * 64 * tiling.cols),
          scales(activations + tiling.stages * 2 * OPERAND_BYTES),
          inbox(dynamic_shared() + tiling.inbox_offset),
          barriers(dynamic_shared() + tiling.shared_bytes - FP4_BARRIER_BYTES),
          code_bytes(64 * tiling.cols), scale_bytes(tiling.weight_bytes - code_bytes) {}

    FP4_DEVICE Barrier delivered() const { return {barriers}; }
    FP4_DEVICE Barrier full(int step) const { return {barriers + Barrier::BYTES * (1 + step)}; }
};

FP4_DEVICE void init_barriers(const Call &call, const Place &place, const Layout &layout) {
    const fp4_tiling &tiling = call.tiling;
    int owned =
        call.by_block_parts.divide(tiling.cols / 8 - place.block_part + tiling.block_parts - 1);
    layout.delivered().init(1);
#pragma unroll 1
    for (int step = 0; step < tiling.stages; step++)
        layout.full(step).init(1);
    layout.delivered().arrive_expecting(owned * tiling.block_parts * FRAGMENT_BYTES);
    publish_barriers();
}

// One thread issues the TMA loads of every step, in the order in which the warps come to them. Only
// a few are in flight at a time, or memory would deliver them all towards the end.
FP4_DEVICE void preload(const MappedCall<MxMm> &parameters, const Place &place,
                        const Layout &layout) {
    const fp4_tiling &tiling = parameters.call.tiling;
    auto after = [&](int step) {
        int next = step + tiling.part_steps;
        return next < tiling.stages ? next : step % tiling.part_steps + 1;
    };
#pragma unroll 1
    for (int asked = 0, step = 0, oldest = 0; asked < tiling.stages; asked++, step = after(step)) {
        if (asked >= tiling.early_steps) {
            layout.full(oldest).wait(0);
            oldest = after(oldest);
        }
        int of_k = place.block_part * tiling.stages + step;
        layout.full(step).arrive_expecting(tiling.weight_bytes);
        copy_box(dynamic_shared() + step * layout.code_bytes, parameters.maps.codes[0], 0, 8 * of_k,
                 place.col >> 4, layout.full(step), parameters.call.policy);
        copy_box(layout.scales + step * layout.scale_bytes, parameters.maps.scales[0],
                 (of_k >> 1) * 64, place.col >> 5, 0, layout.full(step), parameters.call.policy);
    }
}

// Four warps quantize a step: half a warp takes tokens g and g + 8. Rows are clamped to M.
class Quantizer {
  public:
    FP4_DEVICE Quantizer(const Call &call, const Place &place, const Layout &layout)
        : step(place.warp >> 2), stride(place.warps >> 2), steps(call.tiling.stages) {
        int row = 2 * (place.warp & 3) + lane() / STEP_WORDS;
        int word = lane() % STEP_WORDS;
        int first = FP4_STEP * (place.block_part * steps + step) + 8 * word;
        at.left = min(call.k - first, FP4_STEP * (steps - step));
        at.to = layout.activations + step * 2 * OPERAND_BYTES + row * WIDE_STEP_BYTES +
                shared_word_offset(row, word);
#pragma unroll
        for (int half = 0; half < 2; half++)
            at.from[half] = call.args.a_bf16 +
                            int64_t(min(place.token + row + 8 * half, call.m - 1)) * call.k + first;
        hold_here(hidden_zero(call), at);
    }

    // A batch of steps, from `done` steps after this warp's first.
    FP4_DEVICE void load(int done = 0) {
#pragma unroll
        for (int i = 0; i < 2 * BATCH; i++) {
            int ahead = FP4_STEP * (done + i / 2 * stride);
            values[i / 2][i % 2] = ahead < at.left ? load_early(at.from[i % 2] + ahead) : uint4{};
        }
    }

    // With the first batch already loaded.
    FP4_DEVICE void finish() {
#pragma unroll 1
        for (int done = 0;; load(done)) {
#pragma unroll
            for (int i = 0; i < BATCH; i++, done += stride)
                if (step + done < steps)
                    share_word(values[i], at.to + done * 2 * OPERAND_BYTES, OPERAND_BYTES);
            if (step + done >= steps)
                return;
        }
    }

  private:
    static constexpr int BATCH = 3;
    uint4 values[BATCH][2];
    int step, stride, steps;
    struct {
        const uint16_t *from[2];
        uint32_t to;
        int left; // of K and of the slice
    } at;
};

// A warp's WIDE tiles of 8 columns, through its part of the block's steps.
template <int WIDE>
class Columns {
  public:
    FP4_DEVICE Columns(const Call &call, const Place &place, const Layout &layout)
        : call(call), place(place), layout(layout) {
#pragma unroll
        for (int j = 0; j < WIDE; j++) {
            int tile = WIDE * place.col_warp + j;
            at.codes[j] = dynamic_shared() + (tile >> 1) * 1024 +
                          panel_offset(2 * quad_lane() + (tile & 1), group());
            at.scales[j] =
                layout.scales + uint32_t(aiter_scale_offset((place.col & 16) + 8 * tile + group(),
                                                            quad_lane(), 256));
        }
        at.piece = layout.activations + group() * WIDE_STEP_BYTES +
                   shared_word_offset(group(), 4 * quad_lane());
        at.steps_in_k =
            (((call.k >> 5) - quad_lane() + 3) >> 2) - place.block_part * call.tiling.stages;
        hold_here(hidden_zero(call), at);
    }

    // Past K the codes are zero, but the scales are padding.
    FP4_DEVICE void multiply() {
        int step = place.warp_part * call.tiling.part_steps;
        int end = min(step + call.tiling.part_steps, call.tiling.stages);
#pragma unroll 1
        do {
            int scales = step * layout.scale_bytes +
                         2 * ((place.block_part * call.tiling.stages + step) & 1);
            layout.full(step).wait(0);
            Piece weights[WIDE];
#pragma unroll
            for (int j = 0; j < WIDE; j++)
                weights[j] = {load_shared<uint4>(at.codes[j] + step * layout.code_bytes),
                              step < at.steps_in_k ? shared_at<uint8_t>(at.scales[j] + scales)
                                                   : 0U};
            multiply_token_rows(
                sums, at.piece + step * 2 * OPERAND_BYTES, OPERAND_BYTES,
                [&](int j, int word) { return widen_weights<Mx>(weights[j], word); });
        } while (++step < end);
    }

    // Later parts leave their sums where their first codes were. The first part adds those, and
    // sends each tile to its owner in the cluster.
    FP4_DEVICE void send_sums() const {
        const fp4_tiling &tiling = call.tiling;
        int apart = tiling.part_steps * layout.code_bytes;
        float4 totals[WIDE];
#pragma unroll
        for (int j = 0; j < WIDE; j++)
            totals[j] = {sums[j][0], sums[j][1], sums[j][2], sums[j][3]};
        if (place.warp_part > 0) {
#pragma unroll
            for (int j = 0; j < WIDE; j++)
                store_shared(at.codes[j] + place.warp_part * apart, totals[j]);
        }
        sync_first_warps(place.warps);
        if (place.warp_part > 0)
            return;
#pragma unroll 1
        for (int part = 1; part < tiling.warp_parts; part++)
#pragma unroll
            for (int j = 0; j < WIDE; j++)
                totals[j] = totals[j] + load_shared<float4>(at.codes[j] + part * apart);
#pragma unroll
        for (int j = 0; j < WIDE; j++) {
            int tile = WIDE * place.col_warp + j;
            int slot = call.by_block_parts.divide(tile);
            int first = slot * tiling.block_parts;
            send(tile - first,
                 layout.inbox + (first + place.block_part) * FRAGMENT_BYTES + 16 * lane(),
                 bits_of(totals[j]), layout.delivered());
        }
    }

  private:
    const Call &call;
    const Place &place;
    const Layout &layout;
    struct {
        uint32_t codes[WIDE], scales[WIDE], piece; // in the block's first step
        int steps_in_k;
    } at;
    float sums[WIDE][4] = {};
};

// The last warps, which have nothing to send, each add up a tile that the block owns.
FP4_DEVICE void store_tiles(const Call &call, const Place &place, const Layout &layout) {
    int blocks = call.tiling.block_parts;
    int token = place.token + group();
#pragma unroll 1
    for (int slot = place.warps - 1 - place.warp;; slot += place.warps) {
        int tile = slot * blocks + place.block_part;
        if (8 * tile >= call.tiling.cols)
            return;
        int col = place.col + 8 * tile + 2 * quad_lane();
        uint32_t from = layout.inbox + slot * blocks * FRAGMENT_BYTES + 16 * lane();
        auto *to = reinterpret_cast<uint32_t *>(static_cast<uint16_t *>(call.args.c) +
                                                int64_t(token) * call.n + col);
        int tokens_left = col < call.n ? call.m - token : 0;
        float4 parts[MOST_BLOCKS] = {};
        hold_here(hidden_zero(call), from, to, tokens_left);
        layout.delivered().wait_for_cluster(0);
#pragma unroll
        for (int i = 0; i < MOST_BLOCKS; i++)
            if (i < blocks)
                parts[i] = load_shared<float4>(from + i * FRAGMENT_BYTES);
        float4 total = parts[0];
#pragma unroll
        for (int i = 1; i < MOST_BLOCKS; i++)
            total = total + parts[i];
        if (tokens_left > 0)
            store_global(to, bf16_pair(total.x, total.y));
        if (tokens_left > 8)
            store_global(to + 4 * call.n, bf16_pair(total.z, total.w));
    }
}

template <int WIDE>
__global__ void __maxnreg__(FP4_PRELOADED_REGISTERS)
    multiply(const __grid_constant__ MappedCall<MxMm> parameters) {
    const Call &call = parameters.call;
    Place place(call);
    Layout layout(call.tiling);
    if (place.warp == place.warps) {
        if (elected())
            init_barriers(call, place, layout);
        __syncwarp();
        cluster_arrive();
        if (elected())
            preload(parameters, place, layout);
        __syncwarp();
        cluster_wait();
        return;
    }
    cluster_arrive();
    Quantizer quantizer(call, place, layout);
    await_activations(call);
    quantizer.load();
    Columns<WIDE> tiles(call, place, layout);
    quantizer.finish();
    sync_first_warps(place.warps);
    cluster_wait();
    tiles.multiply();
    tiles.send_sums();
    store_tiles(call, place, layout);
}

// Shared memory has the block's steps of codes, then of A, then of scales, and then the inbox.
fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    int across = fp4_chosen(choices, "across");
    int along = fp4_chosen(choices, "along");
    int split = fp4_chosen(choices, "split");
    int steps = int(fp4_divide_up(fp4_steps(plan), split));
    fp4_tiling tiling = {.tokens = 16,
                         .cols = 8 * fp4_chosen(choices, "wide") * across,
                         .col_warps = across,
                         .warp_parts = along,
                         .block_parts = split,
                         .part_steps = int(fp4_divide_up(steps, along)),
                         .clustered = 1,
                         .overlap = fp4_chosen(choices, "overlap"),
                         .early_steps = int(fp4_min(fp4_chosen(choices, "window"), steps)),
                         .producer_warps = 1,
                         .stages = steps};
    tiling.weight_bytes = 64 * tiling.cols + 256 * fp4_aiter_tiles(tiling.cols);
    tiling.inbox_offset = steps * (tiling.weight_bytes + tiling.tokens * WIDE_STEP_BYTES);
    int slots = int(fp4_round_up(tiling.cols / 8, tiling.block_parts));
    tiling.shared_bytes =
        tiling.inbox_offset + slots * 16 * 8 * int(sizeof(float)) + FP4_BARRIER_BYTES;
    FP4_TRY(fp4_tiling_adopt(plan, tiling, MOST_THREADS, error));
    if (tiling.cols % 16 != 0 || tiling.col_warps * tiling.warp_parts % 4 != 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs columns in sixteens, and warps in fours");
    if ((tiling.warp_parts - 1) * tiling.part_steps >= steps)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too few steps for its warps");
    plan->expected_clocks = fp4_preloaded_clocks(plan, &tiling);
    return FP4_OK;
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    auto kernel = instance_for<16, 24>(call.tiling.cols / call.tiling.col_warps,
                                       []<int COLS>(Size<COLS>) { return multiply<COLS / 8>; });
    return launch_mapped(plan, call, kernel, tile_launch(plan, call, Stage::FIRST), error);
}

// A block adds its warps' parts, and then the owner adds the blocks'.
float replay(const fp4_plan *plan, const fp4_product *product, int64_t row, int64_t col) {
    fp4_tiling tiling = fp4_tiling_of(plan);
    float total = 0;
    for (int first = 0; first < fp4_steps(plan); first += tiling.stages) {
        float sums[2] = {};
        int end = first + tiling.stages;
        for (int step = first; step < end; step += tiling.part_steps)
            fp4_summation_add_part(&fp4_hopper_core, product, row, col, step,
                                   fp4_min(step + tiling.part_steps, end), sums);
        total += sums[0];
    }
    return fp4_replay_epilogue(product, &total);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/12_preloaded",
    .idea = "bring all the weights into shared memory while the previous call runs",
    .parameters =
        {{"wide", "tiles of 8 columns in a warp", FP4_BY_SHAPE, 2, {2, 3}},
         {"across", "warps side by side", FP4_BY_SHAPE, 8, {1, 2, 3, 4, 5, 6, 8, 12}},
         {"along", "warps of a block that share K", FP4_BY_SHAPE, 4, {1, 2, 3, 4}},
         {"split", "blocks of a cluster, which share K", FP4_BY_SHAPE, 7, {2, 3, 4, 5, 6, 7, 8}},
         {"window", "steps of weights on their way at a time", 3, 5, {1, 2, 3, 4, 8}},
         OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "11_decode",
    .regime = FP4_FEW_TOKENS,
};

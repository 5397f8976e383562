// The decoding kernel of all three problems: one launch, for up to 16 tokens in a tile.
//
// A block keeps its slice of A in shared memory, in bf16, and its warps stream the weights into
// registers. It uses at most half an SM, so with programmatic dependent launch the next call's
// block starts beside it, and has prefetched its first weights into L2 by the time this call ends.
#pragma once

#include "kernels/hopper/parts/activations.cuh"
#include "kernels/hopper/parts/cluster_sums.cuh"
#include "kernels/hopper/parts/warp_weights.cuh"
#include "kernels/hopper/plan/estimates.h"

namespace fp4 {

namespace decoding {
inline constexpr fp4_parameter
    TOKENS = {"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {8, 16}},
    WIDE = {"wide", "tiles of 16 rows of weights in a warp", FP4_BY_SHAPE, 2, {1, 2}},
    ACROSS = {"across",
              "warps side by side",
              FP4_BY_SHAPE,
              11,
              {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14}},
    ALONG = {"along", "warps of a block that share K", FP4_BY_SHAPE, 6, {1, 2, 3, 4, 6, 8}},
    EARLY = {"early", "steps prefetched before A is ready", FP4_BY_SHAPE, 5, {0, 2, 4, 8, 16}};
}

// The block's steps of A, as [step][token] rows of 256 bytes, with the live tokens rounded up to a
// power of two. Half a warp converts a row, and a thread has a batch of rows in flight.
template <class Format>
class DecodeSlice {
  public:
    static constexpr int BATCH = 6;
    struct Places {
        int words[BATCH]; // from the tile's first token on; negative for zeros
    };
    struct Batch {
        ActivationWord<Format> words[BATCH];
    };

    FP4_DEVICE DecodeSlice(const Call &call, const Place &place)
        : call(call), place(place), tokens(min(call.tiling.tokens, call.m - place.token)),
          token_bits(bits_to_count(tokens)),
          rows(call.tiling.warp_parts * call.tiling.part_steps << token_bits),
          row(int(threadIdx.x) / STEP_WORDS), stride(2 * place.warps) {}

    FP4_DEVICE int step_bytes() const { return WIDE_STEP_BYTES << token_bits; }

    // Where this lane's piece of a token is in the warp's first step. Its words are at
    // `piece ^ 16 word`.
    FP4_DEVICE uint32_t piece(int token) const {
        token = min(token, tokens - 1);
        return address((place.warp_part * call.tiling.part_steps << token_bits) + token,
                       4 * quad_lane());
    }

    FP4_DEVICE Places locate() const {
        int first_step = place.block_part * call.tiling.warp_parts * call.tiling.part_steps;
        Places places;
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            int at = row + i * stride;
            int word = (first_step + (at >> token_bits)) * STEP_WORDS + own_word();
            bool is_live = at < rows && token_of(at) < tokens && 8 * word < call.k;
            places.words[i] = is_live ? token_of(at) * (call.k >> 3) + word : -1;
        }
        return places;
    }

    FP4_DEVICE Batch load(const Places &places) const {
        int64_t first = word_index(call, place.batch, place.token, 0);
        Batch batch;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            batch.words[i].load(call, first + uint32_t(places.words[i]), places.words[i] >= 0);
        return batch;
    }

    // With the first batch already loaded.
    FP4_DEVICE void fill(Batch batch) {
#pragma unroll 1
        for (int left = rows - 2 * place.warp;; batch = load(locate())) {
#pragma unroll
            for (int i = 0; i < BATCH; i += 2) {
                if (left <= 0)
                    return;
                uint4 both[2];
                batch.words[i].widen_with(batch.words[i + 1], both);
#pragma unroll
                for (uint4 word : both) {
                    if (row < rows)
                        store_shared(address(row, own_word()), word);
                    row += stride;
                }
                left -= 2 * stride;
            }
            if (left <= 0)
                return;
        }
    }

  private:
    const Call &call;
    const Place &place;
    int tokens, token_bits, rows, row, stride;

    static FP4_DEVICE int own_word() {
        return int(threadIdx.x) % STEP_WORDS;
    }
    FP4_DEVICE int token_of(int at) const {
        return at & ((1 << token_bits) - 1);
    }
    FP4_DEVICE uint32_t address(int at, int word) const {
        return dynamic_shared() + at * WIDE_STEP_BYTES + shared_word_offset(token_of(at), word);
    }
};

template <class Problem, int ROWS, int TILES>
__global__ void __maxnreg__(FP4_DECODE_REGISTERS(ROWS)) decode(const __grid_constant__ Call call) {
    Place place(call);
    WarpWeights<Problem, ROWS> weights(call, place);
    DecodeSlice<typename Problem::Format> slice(call, place);
    auto present = weights.next();
    auto prefetch = [&] {
        weights.runs(call, place, call.tiling.early_steps,
                     [&](const void *from, int bytes) { prefetch_bulk(from, bytes, call.policy); });
    };
    if (call.tiling.overlap)
        prefetch();
    ClusterSums cluster(call, place, call.tiling.col_warps * ROWS * TILES);
    auto places = slice.locate();
    hold_here(hidden_zero(call), places);
    wait_for_predecessor();
    auto batch = slice.load(places);
    if (!call.tiling.overlap) // or A would queue in memory behind the weights
        prefetch();

    // The next launch should start prefetching just as this one's last weights are requested.
    int last_steps = place.end_step - call.tiling.early_steps;
    if (call.tiling.overlap == FP4_EAGER_OVERLAP || place.first_step >= last_steps)
        let_successor_start();
    uint32_t pieces[TILES];
#pragma unroll
    for (int i = 0; i < TILES; i++)
        pieces[i] = slice.piece(8 * i + group());
    hold_here(hidden_zero(call), pieces);
    Finish<Problem>::prefetch_factors(call);
    slice.fill(batch);
    __syncthreads();

    WarpSums<ROWS, TILES> sums;
    auto multiply = [&](const auto &step) {
        multiply_step(
            sums, [&](int tile, int word) { return step.widened(tile, word); },
            [&](int i, int word) { return shared_at<uint4>(pieces[i] ^ (16 * word)); });
#pragma unroll
        for (uint32_t &piece : pieces)
            piece += slice.step_bytes();
    };
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step += 2) {
        if (step + 1 >= last_steps)
            let_successor_start();
        auto next = weights.next();
        multiply(present);
        if (step + 1 == place.end_step)
            break;
        if (step + 2 == place.end_step) // before the last step, at the latest
            let_successor_start();
        present = weights.next();
        multiply(next);
    }
    cluster.add(sums, Output<Problem>(call, place));
}

inline fp4_status plan_decode(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    int wide = fp4_chosen(choices, "wide");
    int across = fp4_chosen(choices, "across");
    int split = fp4_chosen(choices, "split");
    int products = fp4_products(plan);
    fp4_tiling tiling = {.tokens = fp4_chosen(choices, "tokens"),
                         .cols = 16 * wide * across / products,
                         .col_warps = across,
                         .warp_parts = fp4_chosen(choices, "along"),
                         .block_parts = split,
                         .clustered = split > 1,
                         .overlap = fp4_chosen(choices, "overlap")};
    fp4_tiling_split(plan, &tiling);
    tiling.early_steps = int(fp4_min(fp4_chosen(choices, "early"), tiling.part_steps - 1));
    int rows = tiling.tokens;
    while (rows / 2 >= plan->task.shape.m)
        rows /= 2;
    tiling.inbox_offset = rows * tiling.warp_parts * tiling.part_steps * WIDE_STEP_BYTES;
    tiling.shared_bytes =
        tiling.inbox_offset + fp4_inbox_bytes(&tiling, products) + FP4_BARRIER_BYTES;
    FP4_TRY(fp4_tiling_adopt(plan, tiling, wide == 1 ? 1024 : 640, error));
    plan->expected_clocks = fp4_decode_clocks(plan, &tiling);
    return FP4_OK;
}

template <class Problem>
fp4_status launch_decode(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    int wide = call.tiling.cols / (call.tiling.col_warps * Problem::TILE_COLS);
    Kernel kernel = instance_for<8, 16>(call.tiling.tokens, [&]<int TOKENS>(Size<TOKENS>) {
        return instance_for<1, 2>(
            wide, []<int ROWS>(Size<ROWS>) { return decode<Problem, ROWS, TOKENS / 8>; });
    });
    return launch_tiles(plan, call, kernel, Stage::FIRST, error);
}

} // namespace fp4

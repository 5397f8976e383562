// The main loop of packed weights on mma.sync. All threads keep a ring of rounds full by cp.async.
// A round has a stage for each of the warps that share K.
#pragma once

#include "kernels/hopper/weight_only/warp_call.cuh"

namespace fp4 {

// The operands of a block, from its first strip and its first token on.
struct StagedOperands {
    const uint8_t *weights;
    const uint16_t *a;
    int strips, tokens; // that exist
    int k;
};

template <class Format, int TOKENS>
class StagedLoop {
  public:
    static constexpr int DEPTH = 128, ROUNDS = FP4_STAGED_ROUNDS, TILES = TOKENS / 8;
    using Weights = StripStage<Format, DEPTH>;

    FP4_DEVICE StagedLoop(int cols, int along, StagedOperands operands)
        : operands(operands), along(along), strips(cols / FP4_STRIP_ROWS),
          rounds((operands.k + along * DEPTH - 1) / (along * DEPTH)) {}

    // Each of these two starts the first rounds.
    FP4_DEVICE void start_weights() const {
        for (int round = 0; round < min(ROUNDS - 1, rounds); round++)
            fetch_weights(round);
    }
    FP4_DEVICE void start_activations() const {
        for (int round = 0; round < ROUNDS - 1; round++) {
            if (round < rounds)
                fetch_activations(round);
            end_copy_group();
        }
    }

    FP4_DEVICE void run(const WarpPlace &warp, float (&sums)[WARP_STRIPS][TILES][4]) const {
#pragma unroll 1
        for (int round = 0; round < rounds; round++) {
            await_copy_groups<ROUNDS - 2>();
            __syncthreads();
            if (round + ROUNDS - 1 < rounds) {
                fetch_weights(round + ROUNDS - 1);
                fetch_activations(round + ROUNDS - 1);
            }
            end_copy_group();
            multiply(stage(round, warp.turn), warp.place, sums);
        }
    }

  private:
    // A stage is the tokens' rows, padded so that ldmatrix meets no bank twice, then the strips.
    static constexpr int ROW_BYTES = FP4_STAGED_ROW_BYTES, A_BYTES = TOKENS * ROW_BYTES;

    StagedOperands operands;
    int along, strips, rounds;

    FP4_DEVICE uint32_t stage(int round, int turn) const {
        return dynamic_shared() +
               (round % ROUNDS * along + turn) * (A_BYTES + strips * Weights::BYTES);
    }

    // Calls copy(turn, line, chunk) for each 16 bytes of a round's lines.
    template <int CHUNKS, class Copy>
    FP4_DEVICE void each_chunk(int lines, Copy copy) const {
        for (int turn = 0; turn < along; turn++)
#pragma unroll 1
            for (uint32_t i = threadIdx.x; i < uint32_t(lines * CHUNKS); i += blockDim.x)
                copy(turn, int(i / CHUNKS), int(i % CHUNKS));
    }

    FP4_DEVICE void fetch_weights(int round) const {
        int strip_bytes = operands.k / Format::BLOCK * Weights::BLOCK_BYTES;
        each_chunk<Weights::BYTES / 16>(strips, [&](int turn, int strip, int chunk) {
            int offset = (round * along + turn) * Weights::BYTES + 16 * chunk;
            bool is_there = strip < operands.strips && offset < strip_bytes;
            copy_to_shared_or_zero(
                stage(round, turn) + A_BYTES + strip * Weights::BYTES + 16 * chunk,
                operands.weights + (is_there ? strip * strip_bytes + offset : 0), is_there);
        });
    }

    // The rows of absent tokens stay as they are, and spoil only sums that are never stored.
    FP4_DEVICE void fetch_activations(int round) const {
        each_chunk<DEPTH / 8>(min(operands.tokens, TOKENS), [&](int turn, int token, int chunk) {
            int first = (round * along + turn) * DEPTH + 8 * chunk;
            bool is_there = first < operands.k;
            copy_to_shared_or_zero(stage(round, turn) + token * ROW_BYTES + 16 * chunk,
                                   operands.a + (is_there ? token * operands.k + first : 0),
                                   is_there);
        });
    }

    FP4_DEVICE void multiply(uint32_t stage, int place,
                             float (&sums)[WARP_STRIPS][TILES][4]) const {
        typename Weights::Offsets offsets(A_BYTES + place * WARP_STRIPS * Weights::BYTES);
        Weights weights[WARP_STRIPS] = {{stage, offsets}, {stage + Weights::BYTES, offsets}};
        uint32_t rows = stage + lane() % 8 * ROW_BYTES + lane() / 8 * 16;
#pragma unroll
        for (int fragment = 0; fragment < Weights::FRAGMENTS; fragment += 2) {
            uint4 left[WARP_STRIPS][2];
#pragma unroll
            for (int i = 0; i < 2 * WARP_STRIPS; i++)
                left[i / 2][i % 2] = weights[i / 2].operand(fragment + i % 2);
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                uint4 right = load_matrices(rows + 8 * tile * ROW_BYTES + 32 * fragment);
#pragma unroll
                for (int strip = 0; strip < WARP_STRIPS; strip++) {
                    mma(sums[strip][tile], left[strip][0], right.x, right.y);
                    mma(sums[strip][tile], left[strip][1], right.z, right.w);
                }
            }
        }
    }
};

} // namespace fp4

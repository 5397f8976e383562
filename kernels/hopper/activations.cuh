// A, a word of 8 values to a thread, on its way to a copy that a whole block reads widened.
// Neighbouring lanes take neighbouring words of a token. Loading and widening are separate, so
// that several loads can be in flight.
#pragma once

#include "kernels/hopper/call.cuh"
#include "kernels/hopper/quantize.cuh"

namespace fp4 {

constexpr int STEP_WORDS = FP4_STEP / 8;
constexpr int WIDE_STEP_BYTES = 2 * FP4_STEP; // of one token

// Zeros unless `wanted`, and past the end of K. The whole warp calls widened().
template <class Format>
struct ActivationWord;

template <>
struct ActivationWord<Mx> {
    uint4 values = {};

    FP4_DEVICE void load(const Call &call, int /*batch*/, int token, int word, bool wanted) {
        if (wanted && 8 * word < call.k)
            values =
                reinterpret_cast<const uint4 *>(call.args.a_bf16 + int64_t(token) * call.k)[word];
    }
    FP4_DEVICE uint4 widened() const { return EvenGrid(largest_in_quad(values)).pairs(values); }
};

template <>
struct ActivationWord<Nv> {
    Piece piece = {};

    FP4_DEVICE void load(const Call &call, int batch, int token, int word, bool wanted) {
        int64_t index = int64_t(batch * call.m + token) * (call.k / 8) + word;
        if (wanted && 8 * word < call.k) {
            piece.codes.x = reinterpret_cast<const uint32_t *>(call.args.a.data)[index];
            piece.scales = call.args.a.scales[index / 2];
        }
    }
    FP4_DEVICE uint4 widened() const { return widen_activations<Nv>(piece, 0); }
};

// Where mma.sync kernels keep a widened word within its token's row in shared memory. Eight lanes
// that write neighbouring words, or that read one word of four pieces in two tokens, meet every
// bank once.
FP4_DEVICE int shared_word_offset(int token, int word) {
    return 16 * (word ^ (word >> 3 & 1) ^ ((token & 1) * 2));
}

} // namespace fp4

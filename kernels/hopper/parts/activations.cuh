// Converting A to the bf16 copy that a whole block reads, a word of 8 values to a thread: NVFP4 is
// dequantized, and bf16 is rounded to the MXFP4 grid. The code calls both widening. Neighbouring
// lanes take neighbouring words of a token. Loading is a call of its own, so that several loads can
// be in flight.
#pragma once

#include "kernels/cuda/formats/quantize.cuh"
#include "kernels/hopper/parts/call.cuh"

namespace fp4 {

constexpr int STEP_WORDS = FP4_STEP / 8;
constexpr int WIDE_STEP_BYTES = 2 * FP4_STEP; // of one token

// Zeros unless `wanted`. `index` counts through all of A. The whole warp widens.
template <class Format>
struct ActivationWord;

template <>
struct ActivationWord<Mx> {
    uint4 values = {};

    FP4_DEVICE void load(const Call &call, int64_t index, bool wanted) {
        if (wanted)
            values = reinterpret_cast<const uint4 *>(call.args.a_bf16)[index];
    }
    FP4_DEVICE uint4 widened() const { return EvenGrid::of(largest_in_quad(values)).pairs(values); }

    // Cheaper than one by one.
    FP4_DEVICE void widen_with(const ActivationWord &other, uint4 (&both)[2]) const {
        both[0] = values;
        both[1] = other.values;
        round_in_quads(both[0], both[1]);
    }
};

template <>
struct ActivationWord<Nv> {
    Piece piece = {};

    FP4_DEVICE void load(const Call &call, int64_t index, bool wanted) {
        if (wanted) {
            piece.codes.x = reinterpret_cast<const uint32_t *>(call.args.a.data)[index];
            piece.scales = call.args.a.scales[index >> 1];
        }
    }
    FP4_DEVICE uint4 widened() const { return widen_activations<Nv>(piece, 0); }

    FP4_DEVICE void widen_with(const ActivationWord &other, uint4 (&both)[2]) const {
        uint32_t factors = Nv::factors(permute(piece.scales, other.piece.scales, 0x40));
        both[0] = lifted<Nv>(widen(piece.codes.x, low_twice(factors)));
        both[1] = lifted<Nv>(widen(other.piece.codes.x, high_twice(factors)));
    }
};

FP4_DEVICE int64_t word_index(const Call &call, int batch, int token, int word) {
    return int64_t(batch * call.m + token) * (call.k >> 3) + word;
}

// Zeros past the last token, and past the end of K.
template <class Format>
FP4_DEVICE ActivationWord<Format> load_word(const Call &call, int batch, int token, int word) {
    ActivationWord<Format> loaded;
    loaded.load(call, word_index(call, batch, token, word), token < call.m && 8 * word < call.k);
    return loaded;
}

// Where mma.sync kernels keep a widened word within its token's row in shared memory. Eight lanes
// that write neighbouring words, or that read one word of four pieces in two tokens, have no
// bank conflicts.
FP4_DEVICE int shared_word_offset(int token, int word) {
    return 16 * (word ^ (word >> 3 & 1) ^ ((token & 1) * 2));
}

} // namespace fp4

// The epilogue, from f32 accumulators to C: the factors, the gate, the rounding and the store.
#pragma once

#include <type_traits>

#include "kernels/cuda/formats/widen.cuh"
#include "kernels/gate.h"
#include "kernels/hopper/parts/call.cuh"

namespace fp4 {

// The 16 weight rows of a matrix instruction are two halves of 8. With two products, they are the
// same 8 columns of each. With one, they are 16 columns, dealt to the halves in pairs so that a
// lane ends up with four neighbours to store.
template <class FormatOf, int PRODUCTS_OF>
struct Problem {
    using Format = FormatOf;
    static constexpr int PRODUCTS = PRODUCTS_OF;
    static constexpr int TILE_COLS = 16 / PRODUCTS;

    static FP4_DEVICE int product_of(int half) { return PRODUCTS == 2 ? half : 0; }

    // Within its tile.
    static FP4_DEVICE int lane_col(int half) {
        return PRODUCTS == 2 ? group() : group() / 2 * 4 + 2 * half + group() % 2;
    }
};

using MxMm = Problem<Mx, 1>;
using NvGemm = Problem<Nv, 1>;
using NvDual = Problem<Nv, 2>;

// A warp's sums for 16 rows of weights and 8 tokens. A lane has tokens 2 t and 2 t + 1 of its row
// in the first half, then in the second.
template <class Sum>
struct FragmentOf {
    using Four = std::conditional_t<std::is_integral_v<Sum>, int4, float4>;
    int tile, token_tile; // within the block's
    Four sums;
};

using Fragment = FragmentOf<float>;

FP4_DEVICE float4 operator+(float4 a, float4 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

// Modulo 2^32, as the tensor cores add.
FP4_DEVICE int4 operator+(int4 a, int4 b) {
    auto add = [](int x, int y) { return int(uint32_t(x) + uint32_t(y)); };
    return {add(a.x, b.x), add(a.y, b.y), add(a.z, b.z), add(a.w, b.w)};
}

// What happens to a sum before it is stored. Make one only after the previous kernel has ended.
template <class Problem>
class Finish {
  public:
    FP4_DEVICE explicit Finish(const Call &call) : type(SCALED ? call.out_type : FP4_BF16) {
#pragma unroll
        for (int p = 0; p < Problem::PRODUCTS; p++)
            factors[p] = SCALED && call.args.factors ? call.args.factors[p] : 1.0f;
    }

    // Or the epilogue would wait for DRAM. By one thread: requests for one line queue up in its
    // slice of L2, and hold up the weights behind them.
    static FP4_DEVICE void prefetch_factors(const Call &call) {
        if (SCALED && call.args.factors && threadIdx.x == 0)
            prefetch(call.args.factors);
    }

    FP4_DEVICE uint32_t pair(float low, float high) const {
        return SCALED ? round(low * factors[0], high * factors[0]) : round(low, high);
    }

    FP4_DEVICE uint32_t gated_pair(float2 x, float2 y) const {
        return round(fp4_gate(x.x * factors[0], y.x * factors[1]),
                     fp4_gate(x.y * factors[0], y.y * factors[1]));
    }

  private:
    static constexpr bool SCALED = Problem::Format::FORMAT == FP4_NVFP4;
    fp4_dtype type;
    float factors[Problem::PRODUCTS];

    FP4_DEVICE uint32_t round(float low, float high) const {
        return type == FP4_BF16 ? bf16_pair(low, high) : f16_pair(low, high);
    }
};

// Stores fragments. They hold C^T, so the rounded pairs are transposed across the warp.
template <class Problem>
class Output {
  public:
    FP4_DEVICE Output(const Call &call, const Place &place)
        : finish(call), n(call.n), tokens_left(call.m - place.token - group()),
          cols_left(call.n - place.col),
          corner(static_cast<uint16_t *>(call.args.c) +
                 int64_t(place.batch * call.m + place.token + group()) * call.n +
                 (place.col + quad_lane() * Problem::TILE_COLS / 4)) {}

    FP4_DEVICE void operator()(const Fragment &fragment) const {
        int token = 8 * fragment.token_tile;
        int col = Problem::TILE_COLS * fragment.tile;
        bool live = token < tokens_left && col < cols_left;
        uint16_t *to = corner + (token * n + col);
        float4 s = fragment.sums;
        if constexpr (Problem::PRODUCTS == 2) {
            uint32_t pair = transpose(finish.gated_pair({s.x, s.y}, {s.z, s.w}));
            if (live)
                *reinterpret_cast<uint32_t *>(to) = pair;
        } else {
            uint2 four = {transpose(finish.pair(s.x, s.y)), transpose(finish.pair(s.z, s.w))};
            if (live)
                *reinterpret_cast<uint2 *>(to) = four;
        }
    }

  private:
    Finish<Problem> finish;
    int n, tokens_left, cols_left;
    uint16_t *corner;
};

} // namespace fp4

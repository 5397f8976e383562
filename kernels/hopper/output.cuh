// From f32 sums to C: the factors, the gate, the rounding and the store.
#pragma once

#include "kernels/gate.h"
#include "kernels/hopper/call.cuh"
#include "kernels/hopper/widen.cuh"

namespace fp4 {

// The 16 weight rows of a matrix instruction are two halves of 8. With one product they are
// neighbouring columns of C; with two, the same 8 columns of each product.
template <class FormatOf, int PRODUCTS_OF>
struct Problem {
    using Format = FormatOf;
    static constexpr int PRODUCTS = PRODUCTS_OF;
    static constexpr int TILE_COLS = 16 / PRODUCTS;

    static FP4_DEVICE int product_of(int half) { return PRODUCTS == 2 ? half : 0; }
    static FP4_DEVICE int col_of(int tile, int half) {
        return tile * TILE_COLS + (PRODUCTS == 2 ? 0 : 8 * half);
    }
};

using MxMm = Problem<Mx, 1>;
using NvGemm = Problem<Nv, 1>;
using NvDual = Problem<Nv, 2>;

FP4_DEVICE float4 operator+(float4 a, float4 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

FP4_DEVICE float4 operator*(float4 a, float b) {
    return {a.x * b, a.y * b, a.z * b, a.w * b};
}

FP4_DEVICE uint32_t round_pair(float low, float high, fp4_dtype type) {
    return type == FP4_BF16 ? bf16_pair(low, high) : f16_pair(low, high);
}

// Stores four neighbouring outputs. Make one only after the predecessor has ended.
template <class Problem>
struct Output {
    static constexpr bool SCALED = Problem::Format::FORMAT == FP4_NVFP4;
    uint16_t *c;
    fp4_dtype type;
    float factors[Problem::PRODUCTS];

    FP4_DEVICE explicit Output(const Call &call)
        : c(static_cast<uint16_t *>(call.args.c)), type(SCALED ? call.out_type : FP4_BF16) {
#pragma unroll
        for (int p = 0; p < Problem::PRODUCTS; p++)
            factors[p] = SCALED && call.args.factors ? call.args.factors[p] : 1.0f;
    }

    FP4_DEVICE void operator()(int64_t index, const float4 (&sums)[Problem::PRODUCTS]) const {
        float4 v = SCALED ? sums[0] * factors[0] : sums[0];
        if constexpr (Problem::PRODUCTS == 2) {
            float4 y = sums[1] * factors[1];
            v = {fp4_gate(v.x, y.x), fp4_gate(v.y, y.y), fp4_gate(v.z, y.z), fp4_gate(v.w, y.w)};
        }
        *reinterpret_cast<uint2 *>(c + index) = {round_pair(v.x, v.y, type),
                                                 round_pair(v.z, v.w, type)};
    }
};

} // namespace fp4

// What each of a layer's two products reads and writes, and their epilogues.
#pragma once

#include "kernels/activation.h"
#include "kernels/hopper/moe/routes.cuh"
#include "kernels/hopper/weight_only/epilogue.cuh"

namespace fp4 {

enum class Product { FIRST, SECOND };

struct ExpertProduct {
    int n, k;
    const uint8_t *packed;
    const uint16_t *rows; // of k values: x, or sorted
    void *results;
    ColumnArrays columns;
    int is_gated;
    int up_bias; // how far an up row's bias is from its gate row's: 1, or half of n
    fp4_activation activation;
    float limit;

    static ExpertProduct of(const fp4_moe_launch &job, Product product) {
        const fp4_moe_args &args = *job.args;
        bool is_first = product == Product::FIRST;
        const fp4_expert_stack &stack = is_first ? args.first : args.second;
        fp4_shape shape = fp4_moe_product(job.shape, job.tiling.activation, int(product));
        auto *hidden = in_workspace<uint16_t>(job, &fp4_moe_workspace::hidden);
        const uint16_t *x = job.tiling.gathers
                                ? in_workspace<uint16_t>(job, &fp4_moe_workspace::gathered)
                                : args.base.a_bf16;
        bool is_gated = is_first && job.tiling.activation != FP4_RELU2;
        return {.n = int(shape.n),
                .k = int(shape.k),
                .packed = stack.packed,
                .rows = is_first ? x : hidden,
                .results = is_first ? hidden : in_workspace<void>(job, &fp4_moe_workspace::outputs),
                .columns = packed_columns(job.format, stack.packed, shape.l * shape.n, shape.k,
                                          stack.factors, stack.bias, args.factors_divide),
                .is_gated = is_gated,
                .up_bias = is_gated && !args.interleaved ? int(shape.n / 2) : 1,
                .activation = job.tiling.activation,
                .limit = args.limit};
    }
};

// A lane's two neighbouring columns of one expert. In a gated product they are a gate and its up.
// The loads are issued when it is made, so make it before the main loop.
template <Product PRODUCT>
class ExpertColumns {
  public:
    FP4_DEVICE ExpertColumns(const ExpertProduct &product, int expert, int col) {
        const ColumnArrays &arrays = product.columns;
        int64_t first = int64_t(expert) * product.n;
        col = min(col, product.n - 2);
        if (arrays.shifts)
            shifts = load_scales_early<2>(arrays.shifts + first + col);
#pragma unroll
        for (int i = 0; i < (PRODUCT == Product::FIRST ? 2 : 1); i++)
            if (arrays.factors)
                factors[i] = load_scales_early<4>(arrays.factors +
                                                  (product.is_gated ? 2 * expert + i : expert));
        if (arrays.bias && PRODUCT == Product::SECOND) {
            biases[0] = load_scales_early<4>(arrays.bias + first + col);
        } else if (arrays.bias) {
            const uint16_t *gate = arrays.bias + first + (product.up_bias > 1 ? col / 2 : col);
            biases[0] = load_scales_early<2>(gate);
            biases[1] = load_scales_early<2>(gate + product.up_bias);
        }
    }

    FP4_DEVICE Affine affine(const ExpertProduct &product) const {
        return PRODUCT == Product::FIRST
                   ? Affine::of(product.columns, shifts, factors[0], factors[1],
                                permute(biases[0], biases[1], 0x5410))
                   : Affine::of(product.columns, shifts, factors[0], factors[0], biases[0]);
    }

    template <int TILES>
    FP4_DEVICE void store(const ExpertProduct &product, int first, int count, int col,
                          const float (&sums)[TILES][4]) const {
        int tokens = col < product.n ? count - 2 * quad_lane() : 0;
        int64_t corner = int64_t(first + 2 * quad_lane()) * product.n + col;
        Affine scaled = affine(product);
        // Calls put(offset, two) for each token that the lane holds.
        auto each = [&](auto put) {
#pragma unroll
            for (int i = 0; i < TILES && 8 * i < count; i++)
#pragma unroll
                for (int j = 0; j < 2; j++)
                    put(uint32_t((8 * i + j) * product.n), scaled(sums[i][j], sums[i][j + 2]),
                        8 * i + j < tokens);
        };
        if constexpr (PRODUCT == Product::SECOND) {
            float *to = static_cast<float *>(product.results) + corner;
            each([&](uint32_t offset, float2 two, bool exists) {
                if (exists)
                    *reinterpret_cast<float2 *>(to + offset) = two;
            });
        } else if (product.is_gated) {
            uint16_t *to = static_cast<uint16_t *>(product.results) + corner / 2;
            each([&](uint32_t offset, float2 two, bool exists) {
                uint32_t h = bf16_pair(
                    fp4_activate_gated(product.activation, product.limit, two.x, two.y), 0);
                if (exists)
                    to[offset / 2] = uint16_t(h);
            });
        } else {
            uint16_t *to = static_cast<uint16_t *>(product.results) + corner;
            each([&](uint32_t offset, float2 two, bool exists) {
                if (exists)
                    *reinterpret_cast<uint32_t *>(to + offset) =
                        bf16_pair(fp4_relu2(two.x), fp4_relu2(two.y));
            });
        }
    }

  private:
    uint32_t shifts = 0, factors[2] = {NO_FACTOR, NO_FACTOR}, biases[2] = {NO_BIASES, NO_BIASES};
};

} // namespace fp4

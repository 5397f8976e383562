// From f32 sums to C: the shift, the factor, the bias, the rounding and the store.
#pragma once

#include "kernels/cuda/formats/packed.cuh"
#include "kernels/hopper/weight_only/tiling.h"

namespace fp4 {

// What belongs to each column of C. Any pointer may be null.
struct ColumnArrays {
    const uint8_t *shifts;
    const float *factors;
    const uint16_t *bias;
    int factors_divide;
    float common_shift; // as a factor, where there are no `shifts`
};

inline ColumnArrays packed_columns(fp4_format format, const uint8_t *packed, int64_t rows,
                                   int64_t k, const float *factors, const uint16_t *bias,
                                   int factors_divide) {
    const uint8_t *shifts = packed + fp4_packed_bytes(format, rows, k) - rows;
    return {format == FP4_MXFP4 ? shifts : nullptr, factors, bias, factors_divide,
            fp4_shift_factor(FP4_NV_SHIFT)};
}

inline ColumnArrays packed_columns(const fp4_linear_launch &job) {
    const fp4_linear_args &args = *job.args;
    return packed_columns(job.format, args.packed, job.shape.n, job.shape.k, args.base.factors,
                          args.bias, args.factors_divide);
}

// The bits of 1, and of two -0, which change nothing.
constexpr uint32_t NO_FACTOR = 0x3F800000, NO_BIASES = twice(0x8000);

// The sums of two columns times their factors, plus their biases. fp4_packed_epilogue repeats it.
struct Affine {
    float2 factors, biases;

    // From the bits as they were loaded.
    static FP4_DEVICE Affine of(const ColumnArrays &arrays, uint32_t shifts, uint32_t first_factor,
                                uint32_t second_factor, uint32_t biases) {
        auto factor = [&](uint32_t bits, uint32_t shift) {
            float given = __uint_as_float(bits);
            return (arrays.factors_divide ? 1 / given : given) *
                   (arrays.shifts ? fp4_shift_factor(shift) : arrays.common_shift);
        };
        return {{factor(first_factor, shifts & 0xFF), factor(second_factor, shifts >> 8)},
                {__uint_as_float(biases << 16), __uint_as_float(biases & 0xFFFF0000)}};
    }

    FP4_DEVICE float2 operator()(float first, float second) const {
        return {fmaf(first, factors.x, biases.x), fmaf(second, factors.y, biases.y)};
    }
};

// A lane's two neighbouring columns. The loads are issued when it is made, so make it before the
// main loop, and nothing waits for them.
class ColumnPair {
  public:
    FP4_DEVICE ColumnPair(const ColumnArrays &arrays, int64_t col) {
        if (arrays.shifts)
            shifts = load_scales_early<2>(arrays.shifts + col);
        if (arrays.factors)
            factor = load_scales_early<4>(arrays.factors + col / FP4_STRIP_ROWS);
        if (arrays.bias)
            biases = load_scales_early<4>(arrays.bias + col);
    }

    FP4_DEVICE Affine affine(const ColumnArrays &arrays) const {
        return Affine::of(arrays, shifts, factor, factor, biases);
    }

  private:
    uint32_t shifts = 0, factor = NO_FACTOR, biases = NO_BIASES;
};

// Stores a warp's accumulators. A lane holds its two columns of two tokens in each tile of 8, so a
// store of the warp fills four whole sectors.
class ColumnWriter {
  public:
    FP4_DEVICE ColumnWriter(uint16_t *c, int m, int n, int token, int col, Affine affine)
        : affine(affine), row_bytes(2 * n), tokens(col < n ? m - token - 2 * quad_lane() : 0),
          corner(reinterpret_cast<uint8_t *>(c + int64_t(token + 2 * quad_lane()) * n + col)) {}

    FP4_DEVICE void operator()(int tile, const float (&sums)[4]) const {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            float2 two = affine(sums[i], sums[i + 2]);
            store_global_if(8 * tile + i < tokens, corner + uint32_t((8 * tile + i) * row_bytes),
                            bf16_pair(two.x, two.y));
        }
    }

    template <int TILES>
    FP4_DEVICE void store(const float (&sums)[TILES][4]) const {
#pragma unroll
        for (int i = 0; i < TILES; i++)
            (*this)(i, sums[i]);
    }

  private:
    Affine affine;
    int row_bytes, tokens;
    uint8_t *corner;
};

} // namespace fp4

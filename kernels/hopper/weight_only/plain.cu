// The weight-only kernel for a checkpoint's own layout, on mma.sync. Both operands go from global
// memory straight into registers, and a block's warps take the steps of K in turn.
// Built for sm_80 sm_90a ptx_90.
#include "kernels/cuda/formats/widen.cuh"
#include "kernels/hopper/weight_only/warp_call.cuh"

using namespace fp4;

namespace {

// Of a step of 128 values, each lane of a quad takes 32 consecutive ones: a Piece.
constexpr int STEP = 128, PIECE = 32;

template <class Packed>
struct Plain;

template <>
struct Plain<PackedMx> {
    static FP4_DEVICE Piece load(const WarpCall &call, int64_t first, int /*left*/) {
        return {load_early(call.weights + first / 2),
                load_scales_early<1>(call.scales + first / 32)};
    }

    // First the codes' values, then their scale, so that neither factor overflows. Half a
    // significand makes the byte 0 into 2^-127, and 255 into NaN.
    static FP4_DEVICE uint4 dequantize(const Piece &piece, int word) {
        uint32_t half = piece.scales == 0 || piece.scales == 255 ? 0x40 : 0;
        return pairs_mul(widen(word_of(piece.codes, word), power_of_two(126)),
                         twice(piece.scales << 7 | half));
    }
};

template <>
struct Plain<PackedNv> {
    // With an odd number of blocks, rows are aligned only to a block, and end in half a piece.
    static FP4_DEVICE Piece load(const WarpCall &call, int64_t first, int left) {
        const uint8_t *codes = call.weights + first / 2, *scales = call.scales + first / 16;
        if (call.k % PIECE == 0)
            return {load_early(codes), load_scales_early<2>(scales)};
        Piece piece = {{load_scales_early<4>(codes), load_scales_early<4>(codes + 4)},
                       load_scales_early<1>(scales)};
        if (left > 16) {
            piece.codes.z = load_scales_early<4>(codes + 8);
            piece.codes.w = load_scales_early<4>(codes + 12);
            piece.scales |= load_scales_early<1>(scales + 1) << 8;
        }
        return piece;
    }

    static FP4_DEVICE uint4 dequantize(const Piece &piece, int word) {
        return pairs_mul(widen_weights<Nv>(piece, word), power_of_two(Nv::LIFT));
    }
};

// A lane's two rows of each strip. Past the end of K they are zeros, and past that of N repeats.
template <class Format>
struct StepWeights {
    Piece pieces[WARP_STRIPS][2] = {};

    FP4_DEVICE StepWeights(const WarpCall &call, int col, int first) {
#pragma unroll
        for (int i = 0; i < 2 * WARP_STRIPS; i++) {
            int row = min(col + i / 2 * FP4_STRIP_ROWS + 2 * group(), call.n - 2) + i % 2;
            if (first < call.k)
                pieces[i / 2][i % 2] =
                    Plain<Format>::load(call, int64_t(row) * call.k + first, call.k - first);
        }
    }
};

template <class Format, int TILES>
FP4_DEVICE void multiply_step(const WarpCall &call, const StepWeights<Format> &weights, int token,
                              int first, float (&sums)[WARP_STRIPS][TILES][4]) {
#pragma unroll
    for (int word = 0; word < 4; word++) {
        uint4 right[TILES] = {};
#pragma unroll
        for (int i = 0; i < TILES; i++) {
            const uint16_t *row =
                call.a + int64_t(min(token + 8 * i + group(), call.m - 1)) * call.k;
            if (first + 8 * word < call.k)
                right[i] = to_pairs(*reinterpret_cast<const uint4 *>(row + first + 8 * word));
        }
#pragma unroll
        for (int strip = 0; strip < WARP_STRIPS; strip++) {
            uint4 even = Plain<Format>::dequantize(weights.pieces[strip][0], word);
            uint4 odd = Plain<Format>::dequantize(weights.pieces[strip][1], word);
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                mma(sums[strip][i], {even.x, odd.x, even.y, odd.y}, right[i].x, right[i].y);
                mma(sums[strip][i], {even.z, odd.z, even.w, odd.w}, right[i].z, right[i].w);
            }
        }
    }
}

template <class Format, int TOKENS>
__global__ void __launch_bounds__(FP4_MOST_WARPS *WARP, 1)
    multiply_plain(const __grid_constant__ WarpCall call) {
    WarpPlace warp(call.tiling.cols);
    int col = int(blockIdx.x) * call.tiling.cols + warp.place * FP4_WARP_COLS;
    int token = int(blockIdx.y) * TOKENS, stride = call.tiling.along * STEP;
    if (!call.constant_weights)
        wait_for_predecessor();
    StepWeights<Format> present(call, col, warp.turn * STEP + PIECE * quad_lane());
    await_operands();
    WarpOutput output(call, col);

    float sums[WARP_STRIPS][TOKENS / 8][4] = {};
#pragma unroll 1
    for (int start = warp.turn * STEP; start < call.k; start += stride) {
        int first = start + PIECE * quad_lane();
        StepWeights<Format> next(call, col, first + stride);
        multiply_step(call, present, token, first, sums);
        present = next;
    }
    add_turns(sums, warp, call.tiling.along);
    if (warp.turn == 0)
        output.store(sums, token);
}

} // namespace

fp4_status fp4_launch_plain(const fp4_linear_launch *launch, fp4_error *error) {
    const fp4_linear_args &args = *launch->args;
    auto kernel = for_format(launch->format, [&]<class Format>(Format) {
        return instance_for<FP4_PLAIN_TOKENS>(launch->tiling.tokens, []<int TOKENS>(Size<TOKENS>) {
            return multiply_plain<Format, TOKENS>;
        });
    });
    return launch_warps(*launch, kernel, args.base.b[0].data, args.base.b[0].scales,
                        {nullptr, args.base.factors, args.bias, args.factors_divide, 1}, error);
}

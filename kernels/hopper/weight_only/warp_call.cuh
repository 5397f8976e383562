// What the weight-only mma.sync kernels are told, and how their warps add their parts of K.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/weight_only/epilogue.cuh"
#include "kernels/hopper/weight_only/tiling.h"

namespace fp4 {

// A warp multiplies this many strips, so that each fragment of A that it loads serves twice.
constexpr int WARP_STRIPS = FP4_WARP_COLS / FP4_STRIP_ROWS;

struct WarpCall {
    fp4_linear_tiling tiling;
    int m, n, k;
    int constant_weights;
    const uint16_t *a;
    const uint8_t *weights, *scales; // packed, or the two arrays of a checkpoint
    ColumnArrays columns;
    uint16_t *c;
};

// The grid is tiles of columns by tiles of tokens.
inline fp4_status launch_warps(const fp4_linear_launch &job, void (*kernel)(WarpCall),
                               const uint8_t *weights, const uint8_t *scales, ColumnArrays columns,
                               fp4_error *error) {
    const fp4_linear_tiling &tiling = job.tiling;
    const fp4_args &args = job.args->base;
    WarpCall call = {.tiling = tiling,
                     .m = int(job.shape.m),
                     .n = int(job.shape.n),
                     .k = int(job.shape.k),
                     .constant_weights = job.constant_weights,
                     .a = args.a_bf16,
                     .weights = weights,
                     .scales = scales,
                     .columns = columns,
                     .c = static_cast<uint16_t *>(args.c)};
    return launch_kernel(job.device, kernel, call,
                         {.grid = {tiling.col_tiles, tiling.token_tiles},
                          .threads = WARP * tiling.cols / FP4_WARP_COLS * tiling.along,
                          .shared_bytes = tiling.shared_bytes,
                          .overlap = job.overlap,
                          .stream = args.stream},
                         error);
}

// Warp `turn` of those that share K is number `turn * across + place` in its block.
struct WarpPlace {
    int across, place, turn;

    FP4_DEVICE explicit WarpPlace(int cols)
        : across(cols / FP4_WARP_COLS), place(warp_index() % across), turn(warp_index() / across) {}
};

// Leaves the whole sums in the first turn's warps, which add the others' in ascending order.
template <int TILES>
FP4_DEVICE void add_turns(float (&sums)[WARP_STRIPS][TILES][4], const WarpPlace &warp, int along) {
    auto inbox = [&](int turn, int strip, int tile) -> float4 & {
        int index = (((turn - 1) * warp.across + warp.place) * WARP_STRIPS + strip) * TILES + tile;
        return shared_at<float4>(dynamic_shared() + index * FP4_SUMS_BYTES + 16 * lane());
    };
    auto each = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < WARP_STRIPS * TILES; i++)
            visit(i / TILES, i % TILES, sums[i / TILES][i % TILES]);
    };
    __syncthreads();
    if (warp.turn > 0)
        each([&](int strip, int tile, const float *own) {
            inbox(warp.turn, strip, tile) = {own[0], own[1], own[2], own[3]};
        });
    __syncthreads();
    for (int turn = 1; warp.turn == 0 && turn < along; turn++)
        each([&](int strip, int tile, float *own) {
            float4 part = inbox(turn, strip, tile);
            own[0] += part.x;
            own[1] += part.y;
            own[2] += part.z;
            own[3] += part.w;
        });
}

// The epilogue of a warp whose first column is `col`.
class WarpOutput {
  public:
    FP4_DEVICE WarpOutput(const WarpCall &call, int col)
        : call(call), col(col + 2 * group()), pairs{{call.columns, min(this->col, call.n - 2)},
                                                    {call.columns,
                                                     min(this->col + FP4_STRIP_ROWS, call.n - 2)}} {
    }

    template <int TILES>
    FP4_DEVICE void store(const float (&sums)[WARP_STRIPS][TILES][4], int token) const {
#pragma unroll
        for (int strip = 0; strip < WARP_STRIPS; strip++)
            ColumnWriter(call.c, call.m, call.n, token, col + strip * FP4_STRIP_ROWS,
                         pairs[strip].affine(call.columns))
                .store(sums[strip]);
    }

  private:
    const WarpCall &call;
    int col;
    ColumnPair pairs[WARP_STRIPS];
};

} // namespace fp4

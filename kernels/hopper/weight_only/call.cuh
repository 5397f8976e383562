// What the weight-only wgmma kernels are told, and how they are launched.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tensor_map.h"
#include "kernels/hopper/weight_only/epilogue.cuh"
#include "kernels/hopper/weight_only/main_loop.cuh"

namespace fp4 {

struct LinearCall {
    CUtensorMap weights, activations;
    fp4_linear_tiling tiling;
    int m, n;
    int constant_weights;
    CachePolicy policy; // of the weights
    ColumnArrays columns;
    uint16_t *c;
    void *workspace, *state;
};

// A box is a stage of a tile's strips, in one of `shape.l` matrices. Past the end of K or of N, TMA
// gives zeros.
inline fp4_status map_packed(fp4_device *device, fp4_format format, const uint8_t *packed,
                             fp4_shape shape, int cols, int depth, CUtensorMap *map,
                             fp4_error *error) {
    int block = fp4_block_size(format);
    fp4_boxed_array array = {
        .start = packed,
        .sizes = {fp4_strip_bytes(block, shape.k) / 8, shape.n / FP4_STRIP_ROWS, shape.l},
        .box = {int(fp4_strip_bytes(block, depth) / 8), cols / FP4_STRIP_ROWS, 1},
        .doubled = 1};
    return fp4_tensor_map(device, &array, map, error);
}

// A box is a panel.
inline fp4_status map_activations(fp4_device *device, const uint16_t *a, int64_t m, int64_t k,
                                  int tokens, CUtensorMap *map, fp4_error *error) {
    fp4_boxed_array array = {
        .start = a, .sizes = {k / 2, m, 1}, .box = {PANEL_DEPTH / 2, tokens, 1}, .swizzled = 1};
    return fp4_tensor_map(device, &array, map, error);
}

inline fp4_status launch_linear(const fp4_linear_launch &job, void (*kernel)(LinearCall),
                                fp4_launch launch, fp4_error *error) {
    const fp4_linear_tiling &tiling = job.tiling;
    const fp4_args &args = job.args->base;
    LinearCall call = {.tiling = tiling,
                       .m = int(job.shape.m),
                       .n = int(job.shape.n),
                       .constant_weights = job.constant_weights,
                       .policy = tiling.token_tiles == 1 ? READ_ONCE : NO_HINT,
                       .columns = packed_columns(job),
                       .c = static_cast<uint16_t *>(args.c),
                       .workspace = args.workspace,
                       .state = args.state};
    FP4_TRY(map_packed(job.device, job.format, job.args->packed, job.shape, tiling.cols,
                       tiling.depth, &call.weights, error));
    FP4_TRY(map_activations(job.device, args.a_bf16, call.m, job.shape.k, tiling.tile_tokens,
                            &call.activations, error));
    launch.threads =
        WARP * (tiling.cols / FP4_STRIP_ROWS * tiling.along + producer_warps(tiling.tokens));
    launch.shared_bytes = tiling.shared_bytes;
    launch.overlap = job.overlap;
    launch.yields_shared = 1;
    launch.stream = args.stream;
    return launch_kernel(job.device, kernel, call, launch, error);
}

} // namespace fp4

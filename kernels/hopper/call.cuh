// What a kernel is told, how it is launched, and where each of its warps stands.
#pragma once

#include "kernels/hopper/ptx.cuh"
#include "kernels/hopper/tiling.h"

namespace fp4 {

// Division as a multiplication. Exact while the dividend times the divisor is below 2^31.
struct Divisor {
    uint32_t inverse;

    static Divisor of(int divisor) {
        return {uint32_t(fp4_ceil_div(int64_t(1) << 31, divisor > 0 ? divisor : 1))};
    }
    FP4_DEVICE int divide(int x) const { return int(__umulhi(uint32_t(x) * 2, inverse)); }
};

struct Call {
    int m, n, k, l, steps;
    fp4_dtype out_type;
    fp4_tiling tiling;
    Divisor by_block_parts, by_warp_parts, by_col_quads, by_block_steps;
    fp4_args args;
};

inline Call make_call(const fp4_plan *plan, const fp4_args *args) {
    fp4_shape shape = plan->task.shape;
    fp4_tiling tiling = fp4_tiling_of(plan);
    return {.m = int(shape.m),
            .n = int(shape.n),
            .k = int(shape.k),
            .l = int(shape.l),
            .steps = fp4_steps(plan),
            .out_type = plan->task.out_type,
            .tiling = tiling,
            .by_block_parts = Divisor::of(tiling.block_parts),
            .by_warp_parts = Divisor::of(tiling.warp_parts),
            .by_col_quads = Divisor::of(tiling.cols / 4),
            .by_block_steps = Divisor::of(tiling.warp_parts * tiling.part_steps),
            .args = *args};
}

template <class Parameters>
fp4_status launch_kernel(fp4_device *device, void (*kernel)(Parameters), Parameters parameters,
                         fp4_launch launch, fp4_error *error) {
    launch.kernel = reinterpret_cast<const void *>(kernel);
    launch.parameters = &parameters;
    return device->runtime->launch(device, &launch, error);
}

using Kernel = void (*)(Call);

// A later kernel of a call may always start early: the weights were complete before the first.
enum class Stage { FIRST, LATER };

// One block for each tile and block part. Blocks with the same weights are neighbours.
inline fp4_status launch_tiles(const fp4_plan *plan, const Call &call, Kernel kernel, Stage stage,
                               fp4_error *error) {
    const fp4_tiling &tiling = call.tiling;
    return launch_kernel(plan->device, kernel, call,
                         {.grid = {fp4_ceil_div(call.m, tiling.tokens) * tiling.block_parts,
                                   fp4_ceil_div(call.n, tiling.cols), call.l},
                          .cluster = {tiling.clustered ? tiling.block_parts : 1},
                          .threads = WARP * tiling.col_warps * tiling.warp_parts,
                          .shared_bytes = tiling.shared_bytes,
                          .overlap = stage == Stage::LATER || plan->overlaps,
                          .stream = call.args.stream},
                         error);
}

template <int COUNT>
struct Tiles {};

// The instance of a kernel template for a number of tiles of 8 tokens, if it is one of TILES.
template <int... TILES, class Instance>
Kernel for_tokens(int tokens, Instance instance) {
    Kernel kernel = nullptr;
    ((kernel = tokens == 8 * TILES ? instance(Tiles<TILES>{}) : kernel), ...);
    return kernel;
}

// Comes between the weights' first loads and anything else in global memory. The successor is
// let in only afterwards, unless eager, so that waiting blocks do not pile up on the units.
FP4_DEVICE void await_activations(const Call &call) {
    if (call.tiling.overlap == FP4_EAGER_OVERLAP)
        let_successor_start();
    wait_for_predecessor();
    let_successor_start();
}

// A warp's share of the product.
struct Place {
    int batch, token_tile, token, col; // of the block's tile, and its corner
    int warp, col_warp, warp_part, block_part;
    int first_step, end_step;

    FP4_DEVICE explicit Place(const Call &call) {
        const fp4_tiling &tiling = call.tiling;
        batch = int(blockIdx.z);
        token_tile = call.by_block_parts.divide(int(blockIdx.x));
        token = token_tile * tiling.tokens;
        col = int(blockIdx.y) * tiling.cols;
        warp = warp_index();
        col_warp = call.by_warp_parts.divide(warp);
        warp_part = warp - col_warp * tiling.warp_parts;
        block_part = int(blockIdx.x) - token_tile * tiling.block_parts;
        first_step = (block_part * tiling.warp_parts + warp_part) * tiling.part_steps;
        end_step = min(first_step + tiling.part_steps, call.steps);
    }

    // The row of A that this lane holds in a tile of 8. Past the last, the last stands in.
    FP4_DEVICE int lane_token(const Call &call, int tile) const {
        return min(token + 8 * tile + group(), call.m - 1);
    }
};

} // namespace fp4

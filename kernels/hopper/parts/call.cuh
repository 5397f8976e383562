// What a kernel is told, how it is launched, and which share of C and of K each warp has.
#pragma once

#include "kernels/cuda/isa/arithmetic.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/plan/tiling.h"

namespace fp4 {

// Parameters that steps of several kernels have.
inline constexpr fp4_parameter OVERLAP = {
    "overlap",
    "fetch weights while the previous call drains; 2 starts still earlier",
    1,
    3,
    {0, 1, 2}};
inline constexpr fp4_parameter SPLIT = {
    "split", "blocks of a cluster, which share K", FP4_BY_SHAPE, 8, {1, 2, 3, 4, 5, 6, 7, 8}};

// Division as a multiplication. Exact while the dividend times the divisor is below 2^31.
struct Divisor {
    uint32_t inverse;

    static Divisor of(int divisor) {
        return {uint32_t(fp4_divide_up(int64_t(1) << 31, divisor > 0 ? divisor : 1))};
    }
    FP4_DEVICE int divide(int x) const { return int(__umulhi(uint32_t(x) * 2, inverse)); }
};

struct Call {
    int m, n, k, l, steps, token_tiles;
    fp4_dtype out_type;
    fp4_tiling tiling;
    Divisor by_block_parts, by_col_warps, by_token_groups, by_steps, by_token_tiles;
    fp4_args args;
    CachePolicy policy; // of the weights
    uint32_t *flags;    // that the first kernel clears for the second, or null
};

inline Call make_call(const fp4_plan *plan, const fp4_args *args) {
    fp4_shape shape = plan->task.shape;
    fp4_tiling tiling = fp4_tiling_of(plan);
    int token_tiles = tiling.tokens ? int(fp4_divide_up(shape.m, tiling.tokens)) : 0;
    return {.m = int(shape.m),
            .n = int(shape.n),
            .k = int(shape.k),
            .l = int(shape.l),
            .steps = fp4_steps(plan),
            .token_tiles = token_tiles,
            .out_type = plan->task.out_type,
            .tiling = tiling,
            .by_block_parts = Divisor::of(tiling.block_parts),
            .by_col_warps = Divisor::of(tiling.col_warps),
            .by_token_groups = Divisor::of(tiling.tokens / 16),
            .by_steps = Divisor::of(fp4_steps(plan)),
            .by_token_tiles = Divisor::of(token_tiles),
            .args = *args,
            .policy = token_tiles == 1 && !tiling.prefetched_codes ? READ_ONCE : NO_HINT};
}

using Kernel = void (*)(Call);

// A later kernel of a call may always start early: the weights were complete before the first.
enum class Stage { FIRST, LATER };

// One block for each tile and block part. Blocks with the same weights are neighbours.
inline fp4_launch tile_launch(const fp4_plan *plan, const Call &call, Stage stage) {
    const fp4_tiling &tiling = call.tiling;
    return {.grid = {int64_t(call.token_tiles) * tiling.block_parts, fp4_col_tiles(&tiling, call.n),
                     call.l},
            .cluster = {tiling.clustered ? tiling.block_parts : 1, tiling.sharers},
            .threads = WARP * (tiling.col_warps * tiling.warp_parts + tiling.producer_warps),
            .shared_bytes = tiling.shared_bytes,
            .overlap = stage == Stage::LATER || plan->overlaps,
            .stream = call.args.stream};
}

inline fp4_status launch_tiles(const fp4_plan *plan, const Call &call, Kernel kernel, Stage stage,
                               fp4_error *error) {
    return launch_kernel(plan->device, kernel, call, tile_launch(plan, call, stage), error);
}

// For hold_here. K is even.
FP4_DEVICE uint32_t hidden_zero(const Call &call) {
    return call.k & 1;
}

// Programmatic dependent launch: a kernel may load weights before this, and touches nothing else in
// global memory until after it. Unless the overlap is eager, the next kernel may start only then,
// so that waiting blocks do not pile up on the SMs.
FP4_DEVICE void await_activations(const Call &call) {
    if (call.tiling.overlap == FP4_EAGER_OVERLAP)
        let_successor_start();
    wait_for_predecessor();
    let_successor_start();
}

// A warp's share of the product.
struct Place {
    int batch, token_tile, token, col; // of the block's tile, and its corner
    int warps;                         // consumers: those that multiply
    int warp, col_warp, warp_part, block_part;
    int first_step, end_step;

    FP4_DEVICE explicit Place(const Call &call) {
        const fp4_tiling &tiling = call.tiling;
        batch = int(blockIdx.z);
        token_tile = call.by_block_parts.divide(int(blockIdx.x));
        token = token_tile * tiling.tokens;
        col = int(blockIdx.y) * tiling.cols;
        warps = tiling.col_warps * tiling.warp_parts;
        warp = warp_index();
        warp_part = call.by_col_warps.divide(warp);
        col_warp = warp - warp_part * tiling.col_warps;
        if (warp >= warps) // a producer, of which each part has one
            warp_part = warp - warps;
        block_part = int(blockIdx.x) - token_tile * tiling.block_parts;
        first_step = (block_part * tiling.warp_parts + warp_part) * tiling.part_steps;
        end_step = min(first_step + tiling.part_steps, call.steps);
    }

    // The row of A that this lane holds in a tile of 8. It is clamped to the last row.
    FP4_DEVICE int lane_token(const Call &call, int tile) const {
        return min(token + 8 * tile + group(), call.m - 1);
    }
};

} // namespace fp4

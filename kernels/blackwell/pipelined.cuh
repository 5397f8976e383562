// sm_100a, with a job for each warp: one keeps a ring of stages filled, one multiplies them, and
// eight write the tile, two to each quarter of its rows.
#pragma once

#include "kernels/blackwell/accumulators.cuh"

namespace fp4::blackwell {

constexpr int PIPELINED_THREADS = 10 * WARP;

template <class Stage>
FP4_DEVICE void multiply_pipelined(const Call &call) {
    int warp = warp_index();
    Tile tile = own_tile<Stage::COLS>();
    Ring<Stage> ring(call.stages);
    Accumulators<Stage> sums(ring, warp, 1);
    if (warp == 0) {
        if (elect())
            fetch_all(call, tile, ring);
    } else if (warp == 1) {
        if (elect())
            sums.multiply_all(ring, call.k, tile.col);
    } else {
        sums.await_sums(ring);
        sums.write(call.output, tile, warp, (warp - 2) / 4 * Stage::COLS / 2, Stage::COLS / 2);
    }
    sums.release(warp);
}

// clang-format off
#define FP4_PIPELINED_PARAMETERS                                                                   \
    {"width", "columns of C in a block", FP4_BY_SHAPE, 2, {64, 128}},                              \
    {"stages", "steps of K in shared memory", FP4_BY_SHAPE, 8, {1, 2, 3, 4, 5, 6, 7, 8}},          \
    {"prefetch", "1 asks for all of a block's scales in L2 at its start", 1, 2, {0, 1}}
// clang-format on

// The kernel in both widths.
template <fp4_format FORMAT, int PRODUCTS>
struct Pipelined {
    using Narrow = StageOf<FORMAT, 64, PRODUCTS>;
    using Wide = StageOf<FORMAT, 128, PRODUCTS>;
    enum { WIDTH, STAGES, PREFETCH };

    // The bytes that the busiest SM fetches in a step of K.
    template <class Stage>
    static int64_t cost(const fp4_plan *plan) {
        const fp4_shape &shape = plan->task.shape;
        int64_t blocks =
            fp4_divide_up(shape.m, ROWS) * fp4_divide_up(shape.n, Stage::COLS) * shape.l;
        return fp4_divide_up(blocks, plan->device->units) * Stage::BYTES;
    }

    template <class Stage>
    static fp4_status plan_width(fp4_plan *plan, int *values, fp4_error *error) {
        if (values[STAGES] == FP4_BY_SHAPE)
            values[STAGES] = Stage::most_stages(plan->device->shared_bytes, plan->task.shape.k);
        plan->details[DETAIL_PREFETCHES] = values[PREFETCH];
        plan->expected_clocks = 2; // only a rank: no card has timed these kernels
        return plan_stages<Stage>(plan, 100, values[STAGES], error);
    }

    static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
        int *values = config->values;
        if (values[WIDTH] == FP4_BY_SHAPE)
            values[WIDTH] = cost<Narrow>(plan) < cost<Wide>(plan) ? Narrow::COLS : Wide::COLS;
        return values[WIDTH] == Narrow::COLS ? plan_width<Narrow>(plan, values, error)
                                             : plan_width<Wide>(plan, values, error);
    }

    static fp4_status queue(const Kernel<Call> &narrow, const Kernel<Call> &wide,
                            const fp4_plan *plan, const fp4_args *args, const Operands &operands,
                            fp4_error *error) {
        Output output = output_of(plan, args);
        return plan->tile_cols == Narrow::COLS
                   ? queue_tiles<Narrow>(narrow, plan, operands, output, args->stream, error)
                   : queue_tiles<Wide>(wide, plan, operands, output, args->stream, error);
    }
};

} // namespace fp4::blackwell

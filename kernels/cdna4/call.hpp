// A kernel's one argument, its launch and its output, and the rule by which `auto` picks a step.
#pragma once

#include "kernels/cdna4/mfma.hpp"
#include "support/sizes.h"

namespace fp4 {

struct Call {
    fp4_args args;
    int m, n, k;
    int waves; // in a block
    int split; // parts of K
    fp4_dtype out_type;
};

enum { DETAIL_WAVES, DETAIL_SPLIT };

#define FP4_WAVES_PARAMETER                                                                        \
    {                                                                                              \
        "waves", "wavefronts in a block, side by side along N", 1, 3, {                            \
            1, 2, 4                                                                                \
        }                                                                                          \
    }

// Writes four neighbours in a row of C, unless they lie outside it.
FP4_DEVICE void store(const Call &call, int token, int col, Sums4 sums, int batch = 0) {
    using Outputs = uint16_t __attribute__((vector_size(8)));
    if (token >= call.m || col >= call.n)
        return;
    Outputs outputs = {};
    FP4_UNROLL
    for (int i = 0; i < 4; i++)
        outputs[i] = call.out_type == FP4_F16 ? to_f16(sums[i]) : to_bf16(sums[i]);
    static_cast<Outputs *>(call.args.c)[((int64_t(batch) * call.m + token) * call.n + col) / 4] =
        outputs;
}

struct Grid {
    int64_t x, y, z;
    int waves, lds_bytes;
};

static inline fp4_status launch_grid(const fp4_plan *plan, const fp4_args *args,
                                     const fp4_cdna4_kernel &kernel, Grid grid, fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    Call call = {*args,
                 int(shape.m),
                 int(shape.n),
                 int(shape.k),
                 grid.waves,
                 int(plan->details[DETAIL_SPLIT]),
                 plan->task.out_type};
    fp4_launch launch = {};
    launch.kernel = &kernel;
    launch.parameters = &call;
    launch.grid[0] = grid.x;
    launch.grid[1] = grid.y;
    launch.grid[2] = grid.z;
    launch.threads = grid.waves * WAVE;
    launch.shared_bytes = grid.lds_bytes;
    launch.stream = args->stream;
    return plan->device->runtime->launch(plan->device, &launch, error);
}

// A block for each tile of C: columns along x, tokens along y, and batches or parts of K along z.
static inline Grid tile_grid(const fp4_plan *plan, int lds_bytes = 0) {
    const fp4_shape &shape = plan->task.shape;
    return {fp4_divide_up(shape.n, plan->tile_cols), fp4_divide_up(shape.m, plan->tile_rows),
            shape.l * plan->details[DETAIL_SPLIT], int(plan->details[DETAIL_WAVES]), lds_bytes};
}

static inline fp4_status plan_tiles(fp4_plan *plan, int tokens, int cols, int waves,
                                    fp4_error *error) {
    if (fp4_round_up(plan->task.shape.m, 32) / 16 > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "M needs more rows of blocks than a grid has");
    FP4_TRY(fp4_cdna4_admit(plan->device, &plan->task, error));
    plan->tile_rows = tokens;
    plan->tile_cols = cols;
    plan->details[DETAIL_WAVES] = waves;
    plan->details[DETAIL_SPLIT] = 1;
    return FP4_OK;
}

enum class Step { TWO_STAGE, FUSED, SPLIT_K, LDS_TILES };

// No card has timed these steps, so there are no estimates. The step that the starting rule names
// gets a token one, which `auto` prefers to none.
static inline void offer(fp4_plan *plan, Step step) {
    const fp4_shape &shape = plan->task.shape;
    Step best = shape.k < 1536   ? Step::FUSED
                : shape.m > 32   ? Step::LDS_TILES
                : shape.k < 7168 ? Step::TWO_STAGE
                                 : Step::SPLIT_K;
    plan->expected_clocks = step == best;
}

} // namespace fp4

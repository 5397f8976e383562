/* One output of a weight-only plan on the CPU, summed in the plan's own order. */
#include "kernels/hopper/weight_only/plans.h"
#include "kernels/packed_sums.h"
#include "kernels/summation.h"
#include "support/sizes.h"

typedef struct output {
    const fp4_linear *linear;
    const fp4_tensor_core *core;
    int64_t row, col;
    int is_plain; /* the kernel reads the checkpoint's layout */
    uint8_t shift;
    int depth;
} output;

/* Past the end of K, a stage holds zeros. */
static float add_stage(const output *at, int64_t stage, float sum) {
    const fp4_linear *linear = at->linear;
    int64_t first = stage * at->depth, count = fp4_min(at->depth, linear->b.cols - first);
    float a[FP4_STEP] = {0}, b[FP4_STEP] = {0};
    for (int64_t i = 0; i < count; i++)
        a[i] = fp4_load(FP4_BF16, linear->a.values, at->row * linear->b.cols + first + i);
    if (at->is_plain) {
        fp4_matrix_values(&linear->b, at->col, first, count, b);
        fp4_order_step(a);
        fp4_order_step(b);
    } else {
        fp4_packed_values(&linear->b, at->col, at->shift, first, count, b);
    }
    return fp4_tensor_core_dot(at->core, FP4_BF16, sum, a, b, at->depth);
}

static float sum_stages(const output *at, int64_t first, int64_t end, int stride) {
    float sum = 0;
    for (int64_t stage = first; stage < end; stage += stride)
        sum = add_stage(at, stage, sum);
    return sum;
}

/* The parts are added in ascending order: by block, and then by the warps' turn. */
static float sum_split(const output *at, const fp4_linear_tiling *tiling) {
    float total = 0;
    for (int64_t first = 0; first < tiling->k_stages; first += tiling->part_stages)
        for (int turn = 0; turn < tiling->along; turn++)
            total +=
                sum_stages(at, first + turn, fp4_min(first + tiling->part_stages, tiling->k_stages),
                           tiling->along);
    return total;
}

static int64_t tile_of(const output *at, const fp4_linear_tiling *tiling) {
    int64_t token_tile = at->row / tiling->tile_tokens;
    int64_t band_start = token_tile - token_tile % tiling->band_tiles;
    int64_t height = fp4_min(tiling->band_tiles, tiling->token_tiles - band_start);
    return band_start * tiling->col_tiles + at->col / tiling->cols * height + token_tile -
           band_start;
}

/* The block with a tile's last stage adds the earlier blocks' parts in descending order. */
static float sum_shared(const output *at, const fp4_linear_tiling *tiling, int64_t tile) {
    float total = 0;
    for (int64_t end = tiling->k_stages, first = 0; end > 0; end = first) {
        first = fp4_max(end - 1 - (tile * tiling->k_stages + end - 1) % tiling->run_stages, 0);
        total += sum_stages(at, first, end, 1);
    }
    return total;
}

float fp4_replay_linear(const fp4_plan *plan, const void *operands, int64_t row, int64_t col) {
    const fp4_linear *linear = operands;
    fp4_linear_plan own = fp4_linear_plan_of(plan);
    output at = {.linear = linear,
                 .core = fp4_core_of(plan->device),
                 .row = row,
                 .col = col,
                 .is_plain = own.launch == fp4_launch_plain,
                 .depth = own.tiling.depth};
    at.shift = at.is_plain ? 0 : fp4_packed_shift(&linear->b, col);
    int64_t tile = tile_of(&at, &own.tiling);
    float sum = tile < own.tiling.shared_tiles ? sum_shared(&at, &own.tiling, tile)
                                               : sum_split(&at, &own.tiling);
    return fp4_packed_epilogue(sum, at.shift, fp4_linear_scale(linear, col),
                               linear->bias.values ? fp4_linear_bias(linear, col) : -0.0F);
}

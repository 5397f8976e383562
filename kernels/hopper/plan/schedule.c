#include "kernels/hopper/plan/schedule.h"

fp4_status fp4_schedule(const fp4_plan *plan, int deals, fp4_tiling *tiling, fp4_error *error) {
    int64_t batches = plan->task.shape.l, steps = fp4_steps(plan);
    int64_t tiles = fp4_tiles(plan, tiling->tokens, tiling->cols) / batches;
    int64_t units = fp4_min(plan->device->units, FP4_MOST_FLAGS / tiling->col_warps);
    int64_t blocks = fp4_max(units / batches, 1);
    int64_t token_tiles = fp4_divide_up(plan->task.shape.m, tiling->tokens);
    if ((tiles + blocks) * token_tiles > INT32_MAX || 2 * blocks * steps * steps > INT32_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too many tiles or steps to count in 32 bits");

    /* The last, partial wave is dealt with a whole one, so that no tile has more than two parts. */
    int64_t dealt = deals && tiles % blocks ? fp4_min(tiles, blocks + tiles % blocks) : 0;
    int64_t run = fp4_max(fp4_divide_up(dealt * steps, blocks), fp4_min(FP4_SHORTEST_RUN, steps));
    blocks = dealt == tiles && run > 0 ? fp4_divide_up(dealt * steps, run) : fp4_min(blocks, tiles);
    tiling->blocks = (int)blocks;
    tiling->dealt_tiles = (int)dealt;
    tiling->run_steps = dealt ? (int)run : 0;
    return FP4_OK;
}

int64_t fp4_handover_bytes(const fp4_plan *plan, const fp4_tiling *tiling) {
    int64_t warps = plan->task.shape.l * tiling->blocks * tiling->col_warps;
    return tiling->dealt_tiles ? 4 * (FP4_MOST_FLAGS + warps * 16 * tiling->tokens) : 0;
}

float fp4_schedule_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                          int64_t col) {
    fp4_tiling tiling = fp4_tiling_of(plan);
    int64_t steps = fp4_steps(plan);
    int64_t tile =
        col / tiling.cols * fp4_divide_up(plan->task.shape.m, tiling.tokens) + row / tiling.tokens;
    float totals[2] = {0, 0};
    for (int64_t end = steps, first = 0; end > 0; end = first) {
        if (tile < tiling.dealt_tiles)
            first = fp4_max(end - 1 - (tile * steps + end - 1) % tiling.run_steps, 0);
        fp4_summation_add_part(&fp4_hopper_core, product, row, col, first, end, totals);
    }
    return fp4_replay_epilogue(product, totals);
}

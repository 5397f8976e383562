/* The plans of the one-launch kernels, whose blocks keep their slice of A in shared memory. */
#include "kernels/hopper/estimates.h"
#include "kernels/hopper/planners.h"
#include "kernels/hopper/search.h"

enum { WIDE_STEP_BYTES = 2 * FP4_STEP };

static fp4_status plan_resident(fp4_plan *plan, const int *values, fp4_error *error) {
    enum { TOKENS, ACROSS, ALONG, SPLIT, OVERLAP };
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 32 * values[ACROSS],
                         .col_warps = values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .clustered = values[SPLIT] > 1,
                         .overlap = values[OVERLAP]};
    fp4_tiling_split(plan, &tiling);
    tiling.inbox_offset = (int)fp4_min(tiling.tokens, plan->task.shape.m) * tiling.warp_parts *
                          tiling.part_steps * WIDE_STEP_BYTES;
    tiling.shared_bytes = tiling.inbox_offset + fp4_inbox_bytes(&tiling, 1) + FP4_BARRIER_BYTES;
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    if (8 * tiling.col_warps * tiling.warp_parts % tiling.tokens != 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "16 tokens need an even number of warps");
    plan->expected_clocks = fp4_resident_clocks(plan, &tiling);
    return FP4_OK;
}

fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_resident, error);
}

static fp4_status plan_short(fp4_plan *plan, const int *values, fp4_error *error) {
    enum { TOKENS, ACROSS, WIDE, OVERLAP };
    if (fp4_steps(plan) > FP4_SHORT_STEPS)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs K up to %d", FP4_SHORT_STEPS * FP4_STEP);
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 8 * values[ACROSS] * values[WIDE],
                         .col_warps = values[ACROSS],
                         .warp_parts = FP4_SHORT_STEPS,
                         .block_parts = 1,
                         .part_steps = 1,
                         .overlap = values[OVERLAP]};
    tiling.inbox_offset = FP4_SHORT_STEPS * tiling.tokens * WIDE_STEP_BYTES;
    tiling.shared_bytes =
        tiling.inbox_offset + FP4_SHORT_STEPS * 16 * tiling.cols * (int)sizeof(float);
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    plan->expected_clocks = fp4_short_clocks(plan, &tiling);
    return FP4_OK;
}

fp4_status fp4_plan_short(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_short, error);
}

static fp4_status plan_decode(fp4_plan *plan, const int *values, fp4_error *error) {
    enum { TOKENS, WIDE, ACROSS, ALONG, SPLIT, EARLY, OVERLAP };
    int products = fp4_products(plan);
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 16 * values[WIDE] * values[ACROSS] / products,
                         .col_warps = values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .clustered = values[SPLIT] > 1,
                         .overlap = values[OVERLAP]};
    fp4_tiling_split(plan, &tiling);
    tiling.early_steps = (int)fp4_min(values[EARLY], tiling.part_steps - 1);
    int rows = tiling.tokens;
    while (rows / 2 >= plan->task.shape.m)
        rows /= 2;
    tiling.inbox_offset = rows * tiling.warp_parts * tiling.part_steps * WIDE_STEP_BYTES;
    tiling.shared_bytes =
        tiling.inbox_offset + fp4_inbox_bytes(&tiling, products) + FP4_BARRIER_BYTES;
    FP4_TRY(fp4_tiling_adopt(plan, tiling, values[WIDE] == 1 ? 1024 : 640, error));
    plan->expected_clocks = fp4_decode_clocks(plan, &tiling);
    return FP4_OK;
}

fp4_status fp4_plan_decode(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_decode, error);
}

/* Shared memory has the block's steps of codes, then of A, then of scales, and then the inbox. */
static fp4_status plan_preloaded(fp4_plan *plan, const int *values, fp4_error *error) {
    enum { WIDE, ACROSS, ALONG, SPLIT, WINDOW, OVERLAP };
    int steps = (int)fp4_divide_up(fp4_steps(plan), values[SPLIT]);
    fp4_tiling tiling = {.tokens = 16,
                         .cols = 8 * values[WIDE] * values[ACROSS],
                         .col_warps = values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .part_steps = (int)fp4_divide_up(steps, values[ALONG]),
                         .clustered = 1,
                         .overlap = values[OVERLAP],
                         .producer_warps = 1,
                         .stages = steps,
                         .early_steps = (int)fp4_min(values[WINDOW], steps)};
    tiling.weight_bytes = 64 * tiling.cols + 256 * fp4_aiter_tiles(tiling.cols);
    tiling.inbox_offset = steps * (tiling.weight_bytes + tiling.tokens * WIDE_STEP_BYTES);
    int slots = (int)fp4_round_up(tiling.cols / 8, tiling.block_parts);
    tiling.shared_bytes =
        tiling.inbox_offset + slots * 16 * 8 * (int)sizeof(float) + FP4_BARRIER_BYTES;
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PRELOADED_THREADS, error));
    if (tiling.cols % 16 != 0 || tiling.col_warps * tiling.warp_parts % 4 != 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs columns in sixteens, and warps in fours");
    if ((tiling.warp_parts - 1) * tiling.part_steps >= steps)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too few steps for its warps");
    plan->expected_clocks = fp4_preloaded_clocks(plan, &tiling);
    return FP4_OK;
}

fp4_status fp4_plan_preloaded(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_preloaded, error);
}

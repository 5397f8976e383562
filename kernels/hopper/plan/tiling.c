#include "kernels/hopper/plan/tiling.h"

#include <string.h>

_Static_assert(sizeof(fp4_tiling) <= sizeof((fp4_plan *)0)->details, "a plan holds its tiling");

int fp4_steps(const fp4_plan *plan) {
    return (int)fp4_divide_up(plan->task.shape.k, FP4_STEP);
}

int fp4_products(const fp4_plan *plan) {
    return fp4_problem_describe(plan->task.problem)->products;
}

int64_t fp4_tiles(const fp4_plan *plan, int tokens, int cols) {
    fp4_shape shape = plan->task.shape;
    return fp4_divide_up(shape.m, tokens) * fp4_divide_up(shape.n, cols) * shape.l;
}

int fp4_inbox_bytes(const fp4_tiling *tiling, int products) {
    int blocks = tiling->clustered ? tiling->block_parts : 1;
    int parts = blocks * tiling->warp_parts;
    int fragments = products * tiling->cols / 16 * (tiling->tokens / 8);
    return parts == 1 ? 0
                      : (int)fp4_divide_up(fragments, blocks) * parts * 16 * 8 * (int)sizeof(float);
}

int64_t fp4_panel_bytes(const fp4_plan *plan, const fp4_tiling *tiling) {
    fp4_shape shape = plan->task.shape;
    return shape.l * fp4_round_up(shape.m, tiling->tokens) * fp4_steps(plan) * 2 * FP4_STEP;
}

void fp4_tiling_split(const fp4_plan *plan, fp4_tiling *tiling) {
    tiling->part_steps =
        (int)fp4_divide_up(fp4_steps(plan), (int64_t)tiling->warp_parts * tiling->block_parts);
}

fp4_status fp4_tiling_adopt(fp4_plan *plan, fp4_tiling tiling, int most_threads, fp4_error *error) {
    const fp4_device *device = plan->device;
    int threads = 32 * tiling.col_warps * tiling.warp_parts;
    if (threads > most_threads)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs %d threads in a block, and %d fit", threads,
                        most_threads);
    if (tiling.shared_bytes > device->shared_bytes)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs %d KiB of shared memory, and %d fit",
                        (int)fp4_divide_up(tiling.shared_bytes, 1024),
                        (int)(device->shared_bytes / 1024));
    if (fp4_col_tiles(&tiling, plan->task.shape.n) > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "N is too large for tiles of %d", tiling.cols);

    if (!plan->task.constant_weights || device->architecture < 90)
        tiling.overlap = FP4_NO_OVERLAP;
    plan->overlaps = tiling.overlap != FP4_NO_OVERLAP;
    if (!plan->overlaps) /* the loads of A would queue behind a prefetch */
        tiling.prefetched_codes = tiling.prefetched_scales = 0;
    plan->tile_rows = tiling.tokens;
    plan->tile_cols = tiling.cols;
    plan->unconfirmed_model = device->architecture < 90;
    memcpy(plan->details, &tiling, sizeof tiling);
    return FP4_OK;
}

fp4_tiling fp4_tiling_of(const fp4_plan *plan) {
    fp4_tiling tiling;
    memcpy(&tiling, plan->details, sizeof tiling);
    return tiling;
}

fp4_tiling fp4_direct_tiling(const fp4_plan *plan, int products, int block_parts,
                             fp4_choices *choices) {
    fp4_tiling tiling = {.cols = 32 / products,
                         .col_warps = 1,
                         .block_parts = block_parts,
                         .overlap = fp4_chosen(choices, "overlap")};

    /* A taller tile dequantizes each weight less often, but every SM should still get two blocks.
     */
    int tallest = 32;
    while (tallest > 8 &&
           (tallest / 2 >= plan->task.shape.m ||
            fp4_tiles(plan, tallest, tiling.cols) * block_parts < INT64_C(2) * plan->device->units))
        tallest /= 2;
    tiling.tokens = fp4_settle(choices, "tokens", tallest);

    int64_t blocks = fp4_tiles(plan, tiling.tokens, tiling.cols) * block_parts;
    int most = 8;
    while (most > 1 && (most * block_parts > fp4_steps(plan) ||
                        most * blocks > INT64_C(32) * plan->device->units))
        most /= 2;
    tiling.warp_parts = fp4_settle(choices, "warps", most);

    fp4_tiling_split(plan, &tiling);
    tiling.shared_bytes = fp4_inbox_bytes(&tiling, products);
    return tiling;
}

fp4_status fp4_plan_direct(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return fp4_tiling_adopt(plan, fp4_direct_tiling(plan, fp4_products(plan), 1, choices),
                            FP4_DIRECT_THREADS, error);
}

float fp4_tiling_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                        int64_t col) {
    fp4_tiling tiling = fp4_tiling_of(plan);
    /* A cluster adds all its warps' parts in one run. Separate blocks add their own first. */
    fp4_summation order = {tiling.part_steps, tiling.warp_parts, tiling.block_parts};
    if (tiling.clustered)
        order = (fp4_summation){tiling.part_steps, tiling.warp_parts * tiling.block_parts, 1};
    return fp4_summation_replay(
        &order, plan->unconfirmed_model ? &fp4_ampere_core : &fp4_hopper_core, product, row, col);
}

/* The plans of the wgmma kernels, which stream both operands through rings. */
#include "kernels/hopper/estimates.h"
#include "kernels/hopper/fold.h"
#include "kernels/hopper/schedule.h"
#include "kernels/hopper/search.h"
#include "reference/layouts.h"

enum { WIDE_STEP_BYTES = 2 * FP4_STEP, MOST_IN_CLUSTER = 8 };

/* Every choice of any of them, named as the parameters are. */
typedef struct pipeline {
    int tokens, across, along, split, stages, early, alone, overlap;
    int share, folds, persists, deal, lag, prefetches;
} pipeline;

/* Shared memory holds the rings, the inbox and `tail_bytes`. Where that is too much, the inbox
 * takes the rings' place at the end. A block that is not `alone` tries to leave half. */
static void lay_out_rings(const fp4_plan *plan, fp4_tiling *tiling, int tail_bytes, int alone) {
    int products = fp4_products(plan);
    int scale_bytes = plan->task.problem == FP4_MXFP4_MM ? 8 * tiling->cols
                                                         : 1024 * fp4_blocked_tiles(tiling->cols);
    tiling->weight_bytes = products * (64 * tiling->cols + scale_bytes);
    tiling->stage_bytes =
        (int)fp4_round_up(tiling->weight_bytes, 1024) + tiling->tokens * WIDE_STEP_BYTES;

    int rings = tiling->warp_parts * tiling->stages * tiling->stage_bytes;
    int inbox = fp4_inbox_bytes(tiling, products);
    int64_t half = plan->device->shared_bytes / 2048 * 1024;
    tiling->inbox_reuses = rings + inbox + tail_bytes > (alone ? plan->device->shared_bytes : half);
    tiling->inbox_offset = tiling->inbox_reuses ? 0 : rings;
    int64_t bytes = fp4_max(rings, tiling->inbox_offset + inbox) + tail_bytes;
    tiling->shared_bytes = (int)fp4_max(bytes, alone ? half + 1024 : 0);
}

/* Without overlap nothing is prefetched, since the loads of A would queue behind it. */
static fp4_status plan_prefetch(const fp4_plan *plan, fp4_tiling *tiling, fp4_error *error) {
    fp4_shape s = plan->task.shape;
    fp4_format format = fp4_problem_describe(plan->task.problem)->format;
    int64_t codes = s.l * s.n * s.k / 2, scales = 0, most = fp4_prefetch_limit(plan);
    FP4_TRY(fp4_layout_bytes(format == FP4_MXFP4 ? FP4_AITER_SCALES : FP4_BLOCKED,
                             (fp4_extent){s.n, s.k / fp4_block_size(format), s.l}, &scales, error));
    if (codes + scales > most)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs weights of up to a fifth of L2, %d KiB",
                        (int)(most / 1024));
    if (plan->task.constant_weights && tiling->overlap != FP4_NO_OVERLAP) {
        tiling->prefetched_codes = (int)codes;
        tiling->prefetched_scales = (int)scales;
    }
    return FP4_OK;
}

static fp4_status plan_pipeline(fp4_plan *plan, pipeline wish, fp4_error *error) {
    if (fp4_divide_up(plan->task.shape.m, 16) > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "M is too large for the grid that widens A");
    if (wish.split * wish.share > MOST_IN_CLUSTER)
        return fp4_fail(error, FP4_UNSUPPORTED, "a cluster has at most %d blocks", MOST_IN_CLUSTER);
    fp4_tiling tiling = {.tokens = wish.tokens,
                         .cols = 64 * wish.across / fp4_products(plan),
                         .col_warps = 4 * wish.across,
                         .warp_parts = wish.along,
                         .block_parts = wish.split,
                         .clustered = wish.split > 1,
                         .overlap = wish.overlap,
                         .sharers = wish.share,
                         .lag = wish.across > 1 ? wish.lag : 0};
    int trades_registers = fp4_is_crowded(&tiling) && tiling.tokens >= FP4_TALL_TOKENS;
    tiling.producer_warps = trades_registers ? 4 : tiling.warp_parts;
    fp4_tiling_split(plan, &tiling);
    tiling.stages = wish.persists ? wish.stages : (int)fp4_min(wish.stages, tiling.part_steps);
    tiling.early_steps = (int)fp4_min(wish.early, tiling.stages);
    if (16 * (tiling.warp_parts * tiling.stages + 1) > FP4_BARRIER_BYTES)
        return fp4_fail(error, FP4_UNSUPPORTED, "has more stages than room for their barriers");
    if (tiling.lag >= tiling.stages)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs more stages than steps of lag");
    if (wish.persists)
        FP4_TRY(fp4_schedule(plan, wish.deal, &tiling, error));
    if (wish.prefetches)
        FP4_TRY(plan_prefetch(plan, &tiling, error));

    lay_out_rings(plan, &tiling, FP4_BARRIER_BYTES + wish.folds * FP4_FOLD_SHARED_BYTES,
                  wish.alone);
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    plan->workspace_bytes = fp4_panel_bytes(plan, &tiling) + fp4_handover_bytes(plan, &tiling);
    plan->expected_clocks = fp4_pipeline_clocks(plan, &tiling, wish.folds);
    return FP4_OK;
}

/* From FP4_WGMMA_PARAMETERS. */
static pipeline wish_of(const int *values) {
    enum { TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP };
    return (pipeline){.tokens = values[TOKENS],
                      .across = values[ACROSS],
                      .along = values[ALONG],
                      .split = values[SPLIT],
                      .stages = values[STAGES],
                      .early = values[EARLY],
                      .alone = values[ALONE],
                      .overlap = values[OVERLAP]};
}

static fp4_status plan_wgmma(fp4_plan *plan, const int *values, fp4_error *error) {
    return plan_pipeline(plan, wish_of(values), error);
}

fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_wgmma, error);
}

static fp4_status plan_prefetched(fp4_plan *plan, const int *values, fp4_error *error) {
    pipeline wish = wish_of(values);
    wish.prefetches = 1;
    return plan_pipeline(plan, wish, error);
}

fp4_status fp4_plan_prefetched(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_prefetched, error);
}

static fp4_status plan_one_tile(fp4_plan *plan, const int *values, fp4_error *error) {
    pipeline wish = {.tokens = FP4_ONE_TILE,
                     .across = 2,
                     .along = 1,
                     .split = 1,
                     .stages = 4,
                     .early = 2,
                     .alone = 1,
                     .overlap = values[0]};
    FP4_TRY(plan_pipeline(plan, wish, error));
    plan->expected_clocks = 0;
    return FP4_OK;
}

fp4_status fp4_plan_one_tile(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_one_tile, error);
}

static fp4_status plan_multicast(fp4_plan *plan, const int *values, fp4_error *error) {
    pipeline wish = wish_of(values);
    wish.share = wish.alone; /* which has that place among its parameters */
    wish.alone = 1;
    return plan_pipeline(plan, wish, error);
}

fp4_status fp4_plan_multicast(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_multicast, error);
}

static fp4_status plan_persistent(fp4_plan *plan, const int *values, fp4_error *error) {
    enum { ACROSS, STAGES, EARLY, DEAL, OVERLAP, LAG };
    pipeline wish = {.tokens = FP4_ONE_TILE,
                     .across = values[ACROSS],
                     .along = 1,
                     .split = 1,
                     .stages = values[STAGES],
                     .early = values[EARLY],
                     .alone = 1,
                     .overlap = values[OVERLAP],
                     .persists = 1,
                     .deal = values[DEAL],
                     .lag = fp4_parameter_count(plan->variant) > LAG ? values[LAG] : 0};
    return plan_pipeline(plan, wish, error);
}

fp4_status fp4_plan_persistent(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_persistent, error);
}

static fp4_status plan_folded(fp4_plan *plan, const int *values, fp4_error *error) {
    pipeline wish = wish_of(values);
    wish.folds = 1;
    FP4_TRY(plan_pipeline(plan, wish, error));
    fp4_shape shape = plan->task.shape;
    plan->workspace_bytes += FP4_FOLD_HEADER_BYTES +
                             fp4_round_up(shape.m, plan->tile_rows) * FP4_FOLD_TOKEN_BYTES +
                             shape.n;
    plan->state_bytes = sizeof(int);
    return FP4_OK;
}

fp4_status fp4_plan_folded(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (plan->task.shape.k > FP4_FOLD_MOST_K)
        return fp4_fail(error, FP4_UNSUPPORTED, "int32 sums need K up to %d", FP4_FOLD_MOST_K);
    return fp4_plan_fastest(plan, config, plan_folded, error);
}

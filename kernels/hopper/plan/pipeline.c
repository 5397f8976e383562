#include "kernels/hopper/plan/pipeline.h"

#include "kernels/hopper/plan/estimates.h"
#include "kernels/hopper/plan/fold.h"
#include "kernels/hopper/plan/schedule.h"
#include "reference/layouts.h"

enum { WIDE_STEP_BYTES = 2 * FP4_STEP, MOST_IN_CLUSTER = 8 };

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

static fp4_status plan_prefetch(const fp4_plan *plan, fp4_tiling *tiling, fp4_error *error) {
    fp4_shape s = plan->task.shape;
    fp4_format format = fp4_problem_describe(plan->task.problem)->format;
    int64_t codes = s.l * s.n * s.k / 2, scales = 0, most = fp4_prefetch_limit(plan);
    FP4_TRY(fp4_layout_bytes(format == FP4_MXFP4 ? FP4_AITER_SCALES : FP4_BLOCKED,
                             (fp4_extent){s.n, s.k / fp4_block_size(format), s.l}, &scales, error));
    if (codes + scales > most)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs weights of up to a fifth of L2, %d KiB",
                        (int)(most / 1024));
    tiling->prefetched_codes = (int)codes;
    tiling->prefetched_scales = (int)scales;
    return FP4_OK;
}

fp4_status fp4_plan_pipeline(fp4_plan *plan, fp4_pipeline wish, fp4_error *error) {
    if (fp4_divide_up(plan->task.shape.m, 16) > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "M is too large for the grid that widens A");
    if (wish.split * wish.multicast_blocks > MOST_IN_CLUSTER)
        return fp4_fail(error, FP4_UNSUPPORTED, "a cluster has at most %d blocks", MOST_IN_CLUSTER);
    fp4_tiling tiling = {.tokens = wish.tokens,
                         .cols = 64 * wish.across / fp4_products(plan),
                         .col_warps = 4 * wish.across,
                         .warp_parts = (int)fp4_max(wish.along, 1),
                         .block_parts = (int)fp4_max(wish.split, 1),
                         .clustered = wish.split > 1,
                         .overlap = wish.overlap,
                         .sharers = wish.multicast_blocks,
                         .lag = wish.across > 1 ? wish.lag : 0};
    int trades_registers = fp4_is_crowded(&tiling) && tiling.tokens >= FP4_TALL_TOKENS;
    tiling.producer_warps = trades_registers ? 4 : tiling.warp_parts;
    fp4_tiling_split(plan, &tiling);
    tiling.stages = wish.persistent ? wish.stages : (int)fp4_min(wish.stages, tiling.part_steps);
    tiling.early_steps = (int)fp4_min(wish.early, tiling.stages);
    if (16 * (tiling.warp_parts * tiling.stages + 1) > FP4_BARRIER_BYTES)
        return fp4_fail(error, FP4_UNSUPPORTED, "has more stages than room for their barriers");
    if (tiling.lag >= tiling.stages)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs more stages than steps of lag");
    if (wish.persistent)
        FP4_TRY(fp4_schedule(plan, wish.stream_k, &tiling, error));
    if (wish.prefetches_weights)
        FP4_TRY(plan_prefetch(plan, &tiling, error));

    lay_out_rings(plan, &tiling, FP4_BARRIER_BYTES + wish.folds_to_int8 * FP4_FOLD_SHARED_BYTES,
                  !wish.shares_sm);
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    plan->workspace_bytes = fp4_panel_bytes(plan, &tiling) + fp4_handover_bytes(plan, &tiling);
    plan->expected_clocks =
        wish.unranked ? 0 : fp4_pipeline_clocks(plan, &tiling, wish.folds_to_int8);
    return FP4_OK;
}

fp4_pipeline fp4_tiled_pipeline(fp4_choices *choices) {
    return (fp4_pipeline){.tokens = fp4_chosen(choices, "tokens"),
                          .across = fp4_chosen(choices, "across"),
                          .along = fp4_chosen(choices, "along"),
                          .split = fp4_chosen(choices, "split"),
                          .stages = fp4_chosen(choices, "stages"),
                          .early = fp4_chosen(choices, "early"),
                          .overlap = fp4_chosen(choices, "overlap"),
                          .shares_sm = !fp4_chosen(choices, "alone")};
}

fp4_pipeline fp4_persistent_pipeline(fp4_choices *choices) {
    return (fp4_pipeline){.tokens = FP4_ONE_TILE,
                          .across = fp4_chosen(choices, "across"),
                          .stages = fp4_chosen(choices, "stages"),
                          .early = fp4_chosen(choices, "early"),
                          .overlap = fp4_chosen(choices, "overlap"),
                          .persistent = 1,
                          .stream_k = fp4_chosen(choices, "deal")};
}

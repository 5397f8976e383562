#include "kernels/hopper/planners.h"

#include <math.h>
#include <stddef.h>

#include "kernels/hopper/estimates.h"
#include "kernels/hopper/fold.h"

enum { WIDE_STEP_BYTES = 2 * FP4_STEP };

/* Plans a configuration that leaves nothing open. */
typedef fp4_status (*planner)(fp4_plan *plan, const int *values, fp4_error *error);

/* Steps through every combination of the open parameters. Returns 0 after the last. */
static int next_combination(const fp4_variant *variant, const fp4_config *open, int *choice) {
    for (int i = 0; i < fp4_parameter_count(variant); i++) {
        if (open->values[i] != FP4_BY_SHAPE)
            continue;
        if (++choice[i] < variant->parameters[i].count)
            return 1;
        choice[i] = 0;
    }
    return 0;
}

/* If no combination fits, the first one says why. */
static fp4_status plan_fastest(fp4_plan *plan, fp4_config *config, planner plan_one,
                               fp4_error *error) {
    if (plan->device->architecture != 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs Hopper's own instructions (sm_90)");
    const fp4_variant *variant = plan->variant;
    const fp4_config open = *config;
    int choice[FP4_MAX_PARAMETERS] = {0};
    double least = NAN;
    do {
        fp4_config trial = open;
        for (int i = 0; i < fp4_parameter_count(variant); i++)
            fp4_settle(&trial.values[i], variant->parameters[i].choices[choice[i]]);
        double clocks =
            plan_one(plan, trial.values, NULL) == FP4_OK ? plan->expected_clocks : INFINITY;
        if (isnan(least) || clocks < least) {
            least = clocks;
            *config = trial;
        }
    } while (next_combination(variant, &open, choice));
    return plan_one(plan, config->values, error);
}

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

static fp4_status plan_pipeline(fp4_plan *plan, const int *values, int folds, fp4_error *error) {
    enum { TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP };
    fp4_shape shape = plan->task.shape;
    if (fp4_divide_up(shape.m, 16) > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "M is too large for the grid that widens A");
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 64 * values[ACROSS] / fp4_products(plan),
                         .col_warps = 4 * values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .clustered = values[SPLIT] > 1,
                         .overlap = values[OVERLAP]};
    int trades_registers = fp4_is_crowded(&tiling) && tiling.tokens >= FP4_TALL_TOKENS;
    tiling.producer_warps = trades_registers ? 4 : tiling.warp_parts;
    fp4_tiling_split(plan, &tiling);
    tiling.stages = (int)fp4_min(values[STAGES], tiling.part_steps);
    tiling.early_stages = (int)fp4_min(values[EARLY], tiling.stages);
    if (16 * (tiling.warp_parts * tiling.stages + 1) > FP4_BARRIER_BYTES)
        return fp4_fail(error, FP4_UNSUPPORTED, "has more stages than room for their barriers");

    lay_out_rings(plan, &tiling, FP4_BARRIER_BYTES + folds * FP4_FOLD_SHARED_BYTES, values[ALONE]);
    FP4_TRY(fp4_tiling_adopt(plan, tiling, FP4_PIPELINED_THREADS, error));
    plan->workspace_bytes =
        shape.l * fp4_round_up(shape.m, tiling.tokens) * fp4_steps(plan) * WIDE_STEP_BYTES;
    plan->expected_clocks = fp4_pipeline_clocks(plan, &tiling, folds);
    return FP4_OK;
}

static fp4_status plan_wgmma(fp4_plan *plan, const int *values, fp4_error *error) {
    return plan_pipeline(plan, values, 0, error);
}

static fp4_status plan_folded(fp4_plan *plan, const int *values, fp4_error *error) {
    FP4_TRY(plan_pipeline(plan, values, 1, error));
    fp4_shape shape = plan->task.shape;
    plan->workspace_bytes += FP4_FOLD_HEADER_BYTES +
                             fp4_round_up(shape.m, plan->tile_rows) * FP4_FOLD_TOKEN_BYTES +
                             shape.n;
    plan->state_bytes = sizeof(int);
    return FP4_OK;
}

fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return plan_fastest(plan, config, plan_resident, error);
}

fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return plan_fastest(plan, config, plan_wgmma, error);
}

fp4_status fp4_plan_folded(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (plan->task.shape.k > FP4_FOLD_MOST_K)
        return fp4_fail(error, FP4_UNSUPPORTED, "int32 sums need K up to %d", FP4_FOLD_MOST_K);
    return plan_fastest(plan, config, plan_folded, error);
}

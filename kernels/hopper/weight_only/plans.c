#include "kernels/hopper/weight_only/plans.h"

#include <string.h>

#include "kernels/hopper/plan/search.h"
#include "kernels/hopper/weight_only/estimate.h"
#include "support/sizes.h"

static fp4_format format_of(const fp4_plan *plan) {
    return fp4_problem_describe(plan->task.problem)->format;
}

/* An invariant plan cuts K by N and K alone. Narrow weights have too few tiles for the SMs unless
 * K is cut, and only a cluster can do that. */
static int invariant_parts(const fp4_plan *plan) {
    fp4_shape shape = plan->task.shape;
    int wanted = shape.n >= 12288 ? 1 : shape.n > 2560 ? 2 : 3;
    return plan->device->architecture == 90 ? (int)fp4_max(fp4_min(wanted, shape.k / 1024), 1) : 1;
}

/* Every step sums in that one order, so it does not matter which of them `auto` takes. */
static fp4_status require_invariance(const fp4_plan *plan, const fp4_linear_tiling *tiling,
                                     fp4_error *error) {
    int parts = invariant_parts(plan);
    if ((tiling->split != parts || tiling->along > 1 || tiling->stream_k) &&
        fp4_plan_option(plan, "invariant"))
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "an invariant plan sums K in %d part%s here, one for each block", parts,
                        parts > 1 ? "s" : "");
    return FP4_OK;
}

static fp4_status adopt(fp4_plan *plan, fp4_choices *choices, fp4_linear_plan own,
                        fp4_error *error) {
    _Static_assert(sizeof own <= FP4_DETAILS_BESIDE_OPTIONS * sizeof *plan->details, "too large");
    FP4_TRY(require_invariance(plan, &own.tiling, error));
    plan->overlaps = fp4_chosen(choices, "overlap");
    plan->tile_rows = own.tiling.tile_tokens;
    plan->tile_cols = own.tiling.cols;
    plan->unconfirmed_model = plan->device->architecture != 90;
    memcpy(plan->details, &own, sizeof own);
    return FP4_OK;
}

fp4_linear_plan fp4_linear_plan_of(const fp4_plan *plan) {
    fp4_linear_plan own;
    memcpy(&own, plan->details, sizeof own);
    return own;
}

fp4_status fp4_launch_linear(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_linear_plan own = fp4_linear_plan_of(plan);
    fp4_linear_launch launch = {.device = plan->device,
                                .format = format_of(plan),
                                .shape = plan->task.shape,
                                .tiling = own.tiling,
                                .overlap = plan->overlaps,
                                .constant_weights = plan->task.constant_weights,
                                .args = (const fp4_linear_args *)args};
    return own.launch(&launch, error);
}

/* The mma.sync steps: the widest tile that still gives every SM a block, and then as many warps
 * along K as a block has room for. */
static fp4_linear_tiling warp_tiling(const fp4_plan *plan, fp4_choices *choices, int tallest,
                                     int64_t shared_bytes) {
    fp4_shape shape = plan->task.shape;
    int tokens = 8, across = 4, along = 1;
    while (tokens < fp4_min(shape.m, tallest))
        tokens *= 2;
    tokens = fp4_settle(choices, "tokens", tokens);
    while (across > 1 &&
           fp4_divide_up(shape.m, tokens) * fp4_divide_up(shape.n, across * FP4_WARP_COLS) <
               plan->device->units * 9 / 10)
        across /= 2;
    across = fp4_settle(choices, "across", across);
    int64_t stage = tokens * FP4_STAGED_ROW_BYTES + across * FP4_WARP_COLS * 72;
    while (2 * along * across <= FP4_MOST_WARPS &&
           2 * along * FP4_STAGED_ROUNDS * stage <= shared_bytes)
        along *= 2;
    along = fp4_settle(choices, "along", fp4_plan_option(plan, "invariant") ? 1 : along);
    return (fp4_linear_tiling){.tokens = tokens, .cols = across * FP4_WARP_COLS, .along = along};
}

static fp4_status plan_plain(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    if (fp4_plan_option(plan, "invariant"))
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "takes K in another order than the invariant plans");
    fp4_linear_tiling tiling = warp_tiling(plan, choices, 32, INT64_MAX);
    FP4_TRY(fp4_complete_plain_tiling(plan->task.shape, &tiling, error));
    return adopt(plan, choices, (fp4_linear_plan){fp4_launch_plain, tiling}, error);
}

static fp4_status plan_staged(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    int64_t shared_bytes = plan->device->shared_bytes;
    fp4_linear_tiling tiling = warp_tiling(plan, choices, 64, shared_bytes);
    FP4_TRY(fp4_complete_staged_tiling(format_of(plan), plan->task.shape, shared_bytes, &tiling,
                                       error));
    return adopt(plan, choices, (fp4_linear_plan){fp4_launch_staged, tiling}, error);
}

/* The first activations queue behind a whole ring of weights, and more than about 70 KB for each SM
 * only delays them. Taller tiles leave no room for more. */
static fp4_linear_tiling warpgroup_tiling(fp4_choices *choices, int along, int split,
                                          int resident) {
    enum { BYTES_IN_FLIGHT = 70000, STAGE_BYTES_OF_A_COLUMN = 68 };
    fp4_linear_tiling tiling = {.tokens = fp4_chosen(choices, "tokens"),
                                .cols = 64 * fp4_chosen(choices, "across"),
                                .along = along,
                                .split = split,
                                .stages = fp4_chosen(choices, "stages")};
    int round = along * tiling.cols * STAGE_BYTES_OF_A_COLUMN;
    if (!tiling.stages)
        tiling.stages = tiling.tokens > 32 || resident > 1
                            ? FP4_MOST_STAGES
                            : along * (int)fp4_max((BYTES_IN_FLIGHT + round / 2) / round, 2);
    return tiling;
}

static fp4_status plan_tiles(fp4_plan *plan, fp4_choices *choices, int along, int split,
                             int resident, fp4_error *error) {
    int64_t half = fp4_shared_of_one(plan->device->shared_bytes, 2);
    fp4_linear_tiling tiling = warpgroup_tiling(choices, along, split, resident);
    if (resident > 1 && (tiling.tokens > 64 || tiling.cols * along > 128))
        return fp4_fail(error, FP4_UNSUPPORTED, "an SM has too few registers for two such blocks");
    FP4_TRY(fp4_complete_split_tiling(format_of(plan), plan->task.shape,
                                      resident > 1 ? half : plan->device->shared_bytes, &tiling,
                                      error));
    if (resident == 1)
        tiling.shared_bytes = (int)fp4_max(tiling.shared_bytes, half + 1024);
    plan->expected_clocks = fp4_split_clocks(plan, &tiling, resident);
    return adopt(plan, choices, (fp4_linear_plan){fp4_launch_split, tiling}, error);
}

static fp4_status plan_tma(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return plan_tiles(plan, choices, 1, 1, 1, error);
}

static fp4_status plan_split(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return plan_tiles(plan, choices, fp4_chosen(choices, "along"), fp4_chosen(choices, "split"),
                      fp4_chosen(choices, "resident"), error);
}

static fp4_status plan_persistent(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_linear_tiling tiling = warpgroup_tiling(choices, 1, 1, 1);
    tiling.stream_k = fp4_chosen(choices, "stream_k");
    if (tiling.stream_k && plan->task.shape.m <= 64)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "up to 64 tokens, a call needs no state to be zeroed");
    FP4_TRY(fp4_complete_persistent_tiling(format_of(plan), plan->task.shape,
                                           plan->device->shared_bytes, plan->device->units, &tiling,
                                           error));
    int64_t warps = tiling.shared_tiles ? tiling.blocks * (tiling.cols / 16) : 0;
    plan->workspace_bytes = warps * (tiling.tokens / 8) * FP4_SUMS_BYTES;
    plan->state_bytes = warps * (int64_t)sizeof(uint32_t);
    plan->expected_clocks = fp4_persistent_clocks(plan, &tiling);
    return adopt(plan, choices, (fp4_linear_plan){fp4_launch_persistent, tiling}, error);
}

fp4_status fp4_plan_linear_plain(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_plain, error);
}

fp4_status fp4_plan_linear_staged(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_staged, error);
}

fp4_status fp4_plan_linear_tma(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_tma, error);
}

fp4_status fp4_plan_linear_split(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_split, error);
}

fp4_status fp4_plan_linear_persistent(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, plan_persistent, error);
}

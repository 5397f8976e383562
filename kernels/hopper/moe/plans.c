#include "kernels/hopper/moe/plans.h"

#include <math.h>
#include <string.h>

#include "kernels/hopper/plan/search.h"
#include "kernels/moe_replay.h"
#include "kernels/packed.h"
#include "support/sizes.h"

static fp4_format format_of(const fp4_plan *plan) {
    return fp4_problem_describe(plan->task.problem)->format;
}

static fp4_moe_tiling tiling_for(const fp4_plan *plan) {
    return (fp4_moe_tiling){.top = fp4_plan_option(plan, "top"),
                            .activation = (fp4_activation)fp4_plan_option(plan, "activation")};
}

static void adopt(fp4_plan *plan, fp4_choices *choices, fp4_moe_plan own) {
    _Static_assert(sizeof own <= FP4_DETAILS_BESIDE_OPTIONS * sizeof *plan->details, "too large");
    plan->workspace_bytes = fp4_moe_workspace_of(plan->task.shape, &own.tiling).end;
    plan->overlaps = fp4_chosen(choices, "overlap");
    plan->unconfirmed_model = plan->device->architecture != 90;
    memcpy(plan->details, &own, sizeof own);
}

fp4_moe_plan fp4_moe_plan_of(const fp4_plan *plan) {
    fp4_moe_plan own;
    memcpy(&own, plan->details, sizeof own);
    return own;
}

fp4_status fp4_launch_moe(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_moe_plan own = fp4_moe_plan_of(plan);
    fp4_moe_launch launch = {.device = plan->device,
                             .format = format_of(plan),
                             .shape = plan->task.shape,
                             .tiling = own.tiling,
                             .overlap = plan->overlaps,
                             .args = (const fp4_moe_args *)args};
    if (!own.tiling.sorts_itself)
        FP4_TRY(fp4_launch_sort(&launch, error));
    if (own.tiling.gathers)
        FP4_TRY(fp4_launch_gather(&launch, error));
    FP4_TRY(own.launch_products(&launch, error));
    return own.tiling.adds_itself ? FP4_OK : fp4_launch_weighted_sum(&launch, error);
}

float fp4_replay_moe(const fp4_plan *plan, const void *operands, int64_t row, int64_t col) {
    return fp4_replay_experts(fp4_core_of(plan->device), operands, row, col);
}

static fp4_status plan_staged(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_moe_tiling tiling = tiling_for(plan);
    tiling.tokens = FP4_MOE_STAGED_TOKENS;
    tiling.cols[0] = tiling.cols[1] = FP4_WARP_COLS * fp4_settle(choices, "across", 4);
    tiling.gathers = 1;
    FP4_TRY(fp4_complete_staged_moe(format_of(plan), plan->task.shape, plan->device->shared_bytes,
                                    &tiling, error));
    adopt(plan, choices, (fp4_moe_plan){fp4_launch_staged_products, tiling});
    return FP4_OK;
}

/* The rules below are for uniform routing, from measurements on an H100 and an H200. A plan cannot
 * see the routing, and serves any. */

static double pairs_of(const fp4_plan *plan, const fp4_moe_tiling *tiling) {
    return (double)plan->task.shape.m * tiling->top;
}

static double touched_experts(const fp4_plan *plan, const fp4_moe_tiling *tiling) {
    double experts = (double)plan->task.shape.l;
    return experts * (1 - pow(fmax(1 - tiling->top / experts, 0), (double)plan->task.shape.m));
}

/* From 64 tokens on, a busy expert can fill several of the shortest tiles. */
static int tallest_tile(const fp4_plan *plan, const fp4_moe_tiling *tiling) {
    double each = pairs_of(plan, tiling) / (double)plan->task.shape.l;
    if (each <= 8 && plan->task.shape.m <= 64)
        return 16;
    return each <= 64 || !tiling->gathers ? 64 : 160;
}

/* Of the busiest SM. A partial wave costs less than a whole one, since it has memory to itself. */
static double most_pieces(const fp4_plan *plan, int64_t pieces) {
    double even = fmax((double)pieces / plan->device->units, 1);
    return 0.6 * even + 0.4 * ceil(even);
}

/* The width of tile for which the busiest SM has the least to do. */
static int best_across(const fp4_plan *plan, const fp4_moe_tiling *tiling, int product) {
    int64_t tiles =
        lround(fmax(touched_experts(plan, tiling), pairs_of(plan, tiling) / tiling->tokens));
    int64_t n = fp4_moe_product(plan->task.shape, tiling->activation, product).n;
    double least = INFINITY;
    int overhead_in_cols = tiling->tokens > 16 ? 48 : 8, best = 1;
    for (int across = 1; across <= FP4_MOST_WARPGROUPS(tiling->tokens); across++) {
        int cols = 64 * across;
        double work = most_pieces(plan, tiles * fp4_divide_up(n, cols)) * (cols + overhead_in_cols);
        if (work < least) {
            least = work;
            best = across;
        }
    }
    return best;
}

/* For an SM to have about 70 KB of weights in flight, or 90 KB of the second product's, which also
 * bridge the wait for the first. Taller tiles leave no room for more. */
static int ring_stages(const fp4_moe_tiling *tiling, int product) {
    int cols = tiling->cols[product] * fp4_moe_resident(tiling->tokens, tiling->cols[product]);
    return tiling->tokens == 16 ? ((product ? 1350 : 1050) + cols / 2) / cols : FP4_MOST_STAGES;
}

static double unsorted_clocks(double pairs) {
    return 1500 + 58 * pairs;
}

/* Only what differs between the steps: how the pairs are sorted, and how their rows are gathered.
 * Gathering beside the first product slows its tensor cores, and more so the taller its tiles and
 * the more columns of tiles gather the same rows. */
static double routing_clocks(const fp4_plan *plan, const fp4_moe_tiling *tiling) {
    fp4_shape first = fp4_moe_product(plan->task.shape, tiling->activation, 0);
    double pairs = pairs_of(plan, tiling), values = pairs * (double)first.k;
    double multiplying = values * (double)first.n / (2048.0 * plan->device->units);
    double each = pairs / (double)first.l;
    double slowdown = each > 16 && first.n > 2048 ? 0.6 : each > 64 ? 0.3 : 0.1;
    return (tiling->sorts_itself ? unsorted_clocks(pairs) : 5300) +
           (tiling->gathers ? 3500 + values / 700 : slowdown * multiplying);
}

static fp4_status plan_persistent(fp4_plan *plan, fp4_choices *choices, fp4_moe_tiling tiling,
                                  fp4_error *error) {
    FP4_TRY(fp4_require_hopper(plan, error));
    tiling.tokens = fp4_settle(choices, "tokens", tallest_tile(plan, &tiling));
    tiling.cols[0] = 64 * fp4_settle(choices, "first", best_across(plan, &tiling, 0));
    tiling.cols[1] = 64 * fp4_settle(choices, "second", best_across(plan, &tiling, 1));
    tiling.stages[0] = ring_stages(&tiling, 0);
    tiling.stages[1] = ring_stages(&tiling, 1);
    FP4_TRY(fp4_complete_grouped_moe(format_of(plan), plan->task.shape, plan->device->shared_bytes,
                                     plan->device->units, &tiling, error));
    plan->expected_clocks = routing_clocks(plan, &tiling);
    adopt(plan, choices, (fp4_moe_plan){fp4_launch_grouped_products, tiling});
    return FP4_OK;
}

static fp4_status plan_grouped(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_moe_tiling tiling = tiling_for(plan);
    tiling.gathers = 1;
    return plan_persistent(plan, choices, tiling, error);
}

static fp4_status plan_gathering(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return plan_persistent(plan, choices, tiling_for(plan), error);
}

static fp4_status plan_unsorted(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_moe_tiling tiling = tiling_for(plan);
    tiling.sorts_itself = 1;
    return plan_persistent(plan, choices, tiling, error);
}

/* A block of the second product for each SM, if its warps are not too many. */
static int second_strips(const fp4_plan *plan, int top) {
    fp4_shape shape = plan->task.shape;
    int64_t strips = shape.m * shape.k / FP4_STRIP_ROWS;
    return strips > plan->device->units && top <= 4 ? 2 : 1;
}

static fp4_status plan_by_token(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    enum { CLOCKS_OF_A_FRAGMENT = 8, SAVED_CLOCKS = 2500 };
    FP4_TRY(fp4_require_hopper(plan, error));
    fp4_shape shape = plan->task.shape;
    fp4_moe_tiling tiling = tiling_for(plan);
    tiling.tokens = tiling.sorts_itself = tiling.adds_itself = 1;
    tiling.cols[0] = FP4_STRIP_ROWS * fp4_settle(choices, "first", 4);
    tiling.cols[1] =
        FP4_STRIP_ROWS * fp4_settle(choices, "second", second_strips(plan, tiling.top));
    double sms = plan->device->units, pairs = pairs_of(plan, &tiling), fragments = 0;
    for (int i = 0; i < 2; i++) {
        fp4_shape product = fp4_moe_product(shape, tiling.activation, i);
        double strips = (double)product.n / FP4_STRIP_ROWS;
        double stages = round(fp4_chosen(choices, "stages") / fmax(pairs * strips / sms, 1));
        tiling.stages[i] = (int)fmin(fmax(stages, 2), FP4_MOST_STREAM_STAGES);
        fragments += strips * (double)product.k / 16;
    }
    FP4_TRY(fp4_complete_moe_by_token(format_of(plan), shape, plan->device->shared_bytes,
                                      plan->device->units, &tiling, error));
    /* Against 04_unsorted: it saves the sort and a launch, but streams a little slower, and
     * multiplies some experts again. */
    double lost = 2.6 * pairs + CLOCKS_OF_A_FRAGMENT * (pairs - touched_experts(plan, &tiling));
    plan->expected_clocks = fmax(unsorted_clocks(pairs) + lost * fragments / sms - SAVED_CLOCKS, 1);
    adopt(plan, choices, (fp4_moe_plan){fp4_launch_products_by_token, tiling});
    return FP4_OK;
}

fp4_status fp4_plan_moe_staged(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_staged, error);
}

fp4_status fp4_plan_moe_grouped(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_grouped, error);
}

fp4_status fp4_plan_moe_gathering(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_gathering, error);
}

fp4_status fp4_plan_moe_unsorted(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_unsorted, error);
}

fp4_status fp4_plan_moe_by_token(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, plan_by_token, error);
}

/* The constants are fitted to the mean of the `stream` and `chained` times of some 3,000 MXFP4
 * configurations on an H100: nine shapes of weights, from 1 to 2,500 tokens. */
#include "kernels/hopper/weight_only/estimate.h"

#include <math.h>

#include "kernels/hopper/plan/clusters.h"

static const double launch_clocks = 2890, tile_clocks = 1610, cluster_clocks = 900;
static const double memory_bytes_per_clock = 1380, l2_bytes_per_clock = 84;
static const double bytes_per_weight = 17.0 / 32;

/* Limits that overlap imperfectly: a little over the largest, and more where several are near. */
static double soft_max(const double *limits, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += limits[i] * limits[i] * limits[i] * limits[i];
    return sqrt(sqrt(sum));
}

/* Of one stage of a block, with `sharers` on its SM. The power limit slows a card whose tensor
 * cores are all busy. */
static double stage_clocks(const fp4_linear_tiling *tiling, int sharers, double *slowdown) {
    double fragments = tiling->depth / 16.0, instructions = fragments * tiling->cols / 64;
    double tensor = 0.958 * instructions * tiling->tokens / 2;
    double dequantize = 32 * instructions;
    double chain = (fragments * (22.2 + tiling->tokens / 2.0) + 15.6) / tiling->along / sharers;
    double l2 = tiling->depth * (bytes_per_weight * tiling->cols + 2 * tiling->tile_tokens) /
                l2_bytes_per_clock;
    double clocks = soft_max((double[]){tensor, dequantize, chain, l2, 142.0 / sharers}, 5);
    *slowdown = 1 + 0.207 * fmin(tiling->blocks / (132.0 * sharers), 1) * tensor / clocks;
    return clocks;
}

static double whole_clocks(const fp4_plan *plan, double busiest_sm) {
    double weights = (double)plan->task.shape.n * (double)plan->task.shape.k;
    return launch_clocks +
           soft_max((double[]){busiest_sm, bytes_per_weight * weights / memory_bytes_per_clock}, 2);
}

double fp4_split_clocks(const fp4_plan *plan, const fp4_linear_tiling *tiling, int resident) {
    int64_t rounds = fp4_divide_up(tiling->blocks, fp4_usable_sms(plan->device, tiling->split));
    int sharers = (int)fp4_min(rounds, resident);
    double slowdown = 1, stage = stage_clocks(tiling, sharers, &slowdown);
    double outputs = tiling->tokens * tiling->cols;
    double ends = tile_clocks + 0.0076 * outputs / tiling->split;
    if (tiling->along * tiling->split > 1)
        ends += 0.0884 * outputs * tiling->along + (tiling->split > 1) * cluster_clocks;
    double busiest_sm = (double)rounds * (tiling->part_stages * stage + ends / sharers) * slowdown;
    /* Where memory is the limit, one wide block on each SM streams better than two narrow ones. */
    return whole_clocks(plan, busiest_sm) * (sharers > 1 ? 1.004 : 1);
}

double fp4_persistent_clocks(const fp4_plan *plan, const fp4_linear_tiling *tiling) {
    double tiles = (double)tiling->token_tiles * tiling->col_tiles;
    double rounds = tiling->stream_k ? tiles / tiling->blocks : ceil(tiles / tiling->blocks);
    double slowdown = 1, stage = stage_clocks(tiling, 1, &slowdown);
    double outputs = tiling->tokens * tiling->cols;
    double handover = tiling->shared_tiles ? 0.325 * outputs * fmax(tiling->blocks / tiles, 1) : 0;
    double each = tiling->k_stages * stage + 1.58 * tile_clocks + 0.0076 * outputs;
    return whole_clocks(plan, rounds * each * slowdown + handover);
}

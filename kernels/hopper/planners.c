#include "kernels/hopper/planners.h"

#include <math.h>
#include <stddef.h>

#include "kernels/hopper/fold.h"

enum { WIDE_STEP_BYTES = 2 * FP4_STEP };

static int smaller(int64_t a, int64_t b) {
    return (int)(a < b ? a : b);
}

/* Plans a configuration that leaves nothing open, and estimates its time in clocks. */
typedef fp4_status (*planner)(fp4_plan *plan, const int *values, double *clocks, fp4_error *error);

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

static fp4_status plan_fastest(fp4_plan *plan, fp4_config *config, planner plan_one,
                               fp4_error *error) {
    if (plan->device->architecture != 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs Hopper's own instructions (sm_90)");
    const fp4_variant *variant = plan->variant;
    const fp4_config open = *config;
    int choice[FP4_MAX_PARAMETERS] = {0};
    double least = INFINITY;
    int first = 1;
    do {
        fp4_config trial = open;
        for (int i = 0; i < fp4_parameter_count(variant); i++)
            fp4_settle(&trial.values[i], variant->parameters[i].choices[choice[i]]);
        double clocks = INFINITY;
        if ((plan_one(plan, trial.values, &clocks, NULL) == FP4_OK && clocks < least) || first) {
            least = clocks;
            *config = trial;
        }
        first = 0;
    } while (next_combination(variant, &open, choice));
    return plan_one(plan, config->values, &plan->expected_clocks, error);
}

/* Shared memory holds the operands, the inbox and the barriers. A large inbox takes the operands'
 * place where `may_reuse`, which costs a meeting of the cluster. */
static fp4_status adopt_clustered(fp4_plan *plan, fp4_tiling *tiling, int64_t operand_bytes,
                                  int tail_bytes, int may_reuse, int alone, fp4_error *error) {
    int half = (int)plan->device->shared_bytes / 2 / 1024 * 1024;
    int room = alone ? (int)plan->device->shared_bytes : half;
    tiling->clustered = tiling->block_parts > 1;
    int operands = smaller(operand_bytes, 1 << 30);
    int inbox = fp4_inbox_bytes(tiling, fp4_products(plan));
    tiling->inbox_reuses = may_reuse && operands + inbox + tail_bytes > room;
    tiling->inbox_offset = tiling->inbox_reuses ? 0 : operands;
    int inbox_end = tiling->inbox_offset + inbox;
    tiling->shared_bytes = (inbox_end > operands ? inbox_end : operands) + tail_bytes;
    if (alone && tiling->shared_bytes < half + 1024)
        tiling->shared_bytes = half + 1024;
    return fp4_tiling_adopt(plan, *tiling, FP4_PIPELINED_THREADS, error);
}

/* What one block costs, in clocks. */
typedef struct block_cost {
    double busy;    /* of its unit, which the blocks there take in turn */
    double latency; /* alone on a unit, from its start to its end */
    int registers;  /* for each thread */
} block_cost;

static double estimate(const fp4_plan *plan, const fp4_tiling *tiling, block_cost cost) {
    const fp4_device *device = plan->device;
    int threads = 32 * tiling->col_warps * tiling->warp_parts;
    int resident = smaller((device->shared_bytes + 1024) / (tiling->shared_bytes + 1024),
                           65536 / (cost.registers * threads));
    /* A cluster stays within a group of units, so large ones leave some of each group idle. */
    int units = tiling->block_parts > 2 ? device->units * 10 / 11 : device->units;
    double blocks = (double)fp4_divide_up(
        fp4_tiles(plan, tiling->tokens, tiling->cols) * tiling->block_parts, units);
    double waves = ceil(blocks / resident);
    return fmax(blocks * cost.busy, waves * cost.latency) + 0.25 * blocks * cost.busy +
           0.25 * waves * cost.latency;
}

static double epilogue_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    double sums = (double)smaller(tiling->tokens, plan->task.shape.m) * tiling->cols *
                  fp4_products(plan) * tiling->warp_parts;
    return sums * (tiling->clustered ? 0.2 : 0.1);
}

enum { MEMORY_LATENCY = 1200, CLUSTER_LATENCY = 1200 };

static fp4_status plan_resident(fp4_plan *plan, const int *values, double *clocks,
                                fp4_error *error) {
    enum { TOKENS, ACROSS, ALONG, SPLIT, OVERLAP };
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 32 * values[ACROSS],
                         .col_warps = values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .overlap = values[OVERLAP]};
    if (8 * tiling.col_warps * tiling.warp_parts % tiling.tokens != 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "16 tokens need an even number of warps");
    fp4_tiling_split(plan, &tiling);
    int64_t token_steps =
        (int64_t)smaller(tiling.tokens, plan->task.shape.m) * tiling.warp_parts * tiling.part_steps;
    FP4_TRY(adopt_clustered(plan, &tiling, token_steps * WIDE_STEP_BYTES, FP4_BARRIER_BYTES, 0, 0,
                            error));

    double warps = tiling.col_warps * tiling.warp_parts;
    double warp_step = 2 * (170 + 3 * tiling.tokens) + 2 * tiling.tokens;
    double widening = 10.0 * (double)token_steps;
    double step = fmax(warp_step * fmax(2, warps / 4), MEMORY_LATENCY);
    block_cost cost = {.busy = widening + tiling.part_steps * warp_step * warps / 4 +
                               epilogue_clocks(plan, &tiling),
                       .latency = MEMORY_LATENCY * ceil((double)token_steps / (8 * warps)) +
                                  widening + tiling.part_steps * step +
                                  epilogue_clocks(plan, &tiling) +
                                  tiling.clustered * CLUSTER_LATENCY,
                       .registers = 128};
    *clocks = estimate(plan, &tiling, cost);
    return FP4_OK;
}

static fp4_status plan_pipeline(fp4_plan *plan, const int *values, int folds, double *clocks,
                                fp4_error *error) {
    enum { TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP };
    int products = fp4_products(plan);
    fp4_shape shape = plan->task.shape;
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 64 * values[ACROSS] / products,
                         .col_warps = 4 * values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .overlap = values[OVERLAP]};
    int trades_registers = fp4_is_crowded(&tiling) && tiling.tokens >= FP4_TALL_TOKENS;
    tiling.producer_warps = trades_registers ? 4 : tiling.warp_parts;
    if (fp4_divide_up(shape.m, 16) > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "M is too large for the grid that widens A");
    fp4_tiling_split(plan, &tiling);
    tiling.stages = smaller(values[STAGES], tiling.part_steps);
    tiling.early_stages = smaller(values[EARLY], tiling.stages);

    if (16 * (tiling.warp_parts * tiling.stages + 1) > FP4_BARRIER_BYTES)
        return fp4_fail(error, FP4_UNSUPPORTED, "has more stages than room for their barriers");

    int scale_bytes = plan->task.problem == FP4_MXFP4_MM ? 8 * tiling.cols
                                                         : 1024 * fp4_blocked_tiles(tiling.cols);
    int panel_bytes = tiling.tokens * WIDE_STEP_BYTES;
    tiling.weight_bytes = products * (64 * tiling.cols + scale_bytes);
    tiling.stage_bytes = (int)fp4_divide_up(tiling.weight_bytes, 1024) * 1024 + panel_bytes;
    FP4_TRY(adopt_clustered(
        plan, &tiling, (int64_t)tiling.warp_parts * tiling.stages * tiling.stage_bytes,
        FP4_BARRIER_BYTES + folds * FP4_FOLD_SHARED_BYTES, 1, values[ALONE], error));
    plan->workspace_bytes =
        shape.l * fp4_divide_up(shape.m, tiling.tokens) * fp4_steps(plan) * panel_bytes;

    double multiplying = values[ACROSS] * values[ALONG] * fmax(4.0 * tiling.tokens, 220);
    double loading = tiling.stage_bytes / 40.0;
    double step = fmax(multiplying, loading);
    double alone = fmax(fmax(step, 4.0 * tiling.tokens + 300),
                        (double)MEMORY_LATENCY / (values[STAGES] - 1.5));
    block_cost cost = {.busy = tiling.part_steps * step + epilogue_clocks(plan, &tiling),
                       .latency = MEMORY_LATENCY + tiling.part_steps * alone +
                                  epilogue_clocks(plan, &tiling) +
                                  tiling.clustered * CLUSTER_LATENCY,
                       .registers = 96};
    *clocks = estimate(plan, &tiling, cost) * (folds ? 0.6 : 1) + folds * 5000;
    return FP4_OK;
}

static fp4_status plan_wgmma(fp4_plan *plan, const int *values, double *clocks, fp4_error *error) {
    return plan_pipeline(plan, values, 0, clocks, error);
}

static fp4_status plan_folded(fp4_plan *plan, const int *values, double *clocks, fp4_error *error) {
    FP4_TRY(plan_pipeline(plan, values, 1, clocks, error));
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
    return plan_fastest(plan, config, plan_folded, error);
}

fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return plan_fastest(plan, config, plan_resident, error);
}

fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return plan_fastest(plan, config, plan_wgmma, error);
}

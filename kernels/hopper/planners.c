#include "kernels/hopper/planners.h"

#include <math.h>
#include <stddef.h>

#include "kernels/hopper/shared_memory.h"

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
    return plan_one(plan, config->values, &least, error);
}

/* Adopts a tiling whose shared memory holds `staged_a` bytes and the rings, and later the sums. */
static fp4_status adopt_pipelined(fp4_plan *plan, fp4_tiling *tiling, int64_t staged_a,
                                  fp4_error *error) {
    int64_t ring_tiles = (int64_t)tiling->cols * fp4_products(plan) / 16 * tiling->warp_parts;
    int64_t bytes =
        staged_a + ring_tiles * smaller(tiling->stages, tiling->part_steps) * FP4_RING_SLOT_BYTES;
    int sums = fp4_tile_sums_bytes(tiling, fp4_products(plan));
    tiling->shared_bytes = smaller(bytes > sums ? bytes : sums, 1 << 30) + FP4_BARRIER_BYTES;
    tiling->clustered = tiling->block_parts > 1;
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
    double blocks = (double)fp4_ceil_div(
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
    enum { TOKENS, ROWS, ACROSS, ALONG, SPLIT, STAGES, OVERLAP };
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = values[ROWS] * values[ACROSS] / fp4_products(plan),
                         .col_warps = values[ACROSS],
                         .warp_parts = values[ALONG],
                         .block_parts = values[SPLIT],
                         .stages = values[STAGES],
                         .overlap = values[OVERLAP]};
    fp4_tiling_split(plan, &tiling);
    int64_t token_steps =
        (int64_t)smaller(tiling.tokens, plan->task.shape.m) * tiling.warp_parts * tiling.part_steps;
    FP4_TRY(adopt_pipelined(plan, &tiling, token_steps * WIDE_STEP_BYTES, error));

    double warps = tiling.col_warps * tiling.warp_parts;
    double warp_step = values[ROWS] / 16.0 * (170 + 3 * tiling.tokens) + 2 * tiling.tokens;
    double widening = 10.0 * (double)token_steps;
    double step = fmax(warp_step * fmax(2, warps / 4), (double)MEMORY_LATENCY / tiling.stages);
    block_cost cost = {.busy = widening + tiling.part_steps * warp_step * warps / 4 +
                               epilogue_clocks(plan, &tiling),
                       .latency = MEMORY_LATENCY * ceil((double)token_steps / (8 * warps)) +
                                  widening + tiling.part_steps * step +
                                  epilogue_clocks(plan, &tiling) +
                                  tiling.clustered * CLUSTER_LATENCY,
                       .registers = values[ROWS] * tiling.tokens <= 256 ? 64 : 112};
    *clocks = estimate(plan, &tiling, cost);
    return FP4_OK;
}

static fp4_status plan_wgmma(fp4_plan *plan, const int *values, double *clocks, fp4_error *error) {
    enum { TOKENS, GROUPS, SPLIT, STAGES, OVERLAP };
    fp4_tiling tiling = {.tokens = values[TOKENS],
                         .cols = 64 * values[GROUPS] / fp4_products(plan),
                         .col_warps = 4 * values[GROUPS],
                         .warp_parts = 1,
                         .block_parts = values[SPLIT],
                         .stages = values[STAGES],
                         .overlap = values[OVERLAP]};
    fp4_tiling_split(plan, &tiling);
    int64_t stage_bytes = (int64_t)tiling.tokens * WIDE_STEP_BYTES;
    FP4_TRY(adopt_pipelined(plan, &tiling, smaller(tiling.stages, tiling.part_steps) * stage_bytes,
                            error));
    fp4_shape shape = plan->task.shape;
    plan->workspace_bytes =
        shape.l * fp4_ceil_div(shape.m, tiling.tokens) * fp4_steps(plan) * stage_bytes;

    double multiplying = values[GROUPS] * fmax(4.0 * tiling.tokens, 220);
    double loading = ((double)stage_bytes + values[GROUPS] * 4608.0) / 36;
    double step = fmax(multiplying, loading);
    double alone =
        fmax(fmax(step, 4.0 * tiling.tokens + 300), (double)MEMORY_LATENCY / (tiling.stages - 1));
    block_cost cost = {.busy = tiling.part_steps * step + epilogue_clocks(plan, &tiling),
                       .latency = MEMORY_LATENCY + tiling.part_steps * alone +
                                  epilogue_clocks(plan, &tiling) +
                                  tiling.clustered * CLUSTER_LATENCY,
                       .registers = 64 + tiling.tokens / 2};
    *clocks = estimate(plan, &tiling, cost);
    return FP4_OK;
}

fp4_status fp4_plan_resident(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return plan_fastest(plan, config, plan_resident, error);
}

fp4_status fp4_plan_wgmma(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (plan->device->architecture != 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs wgmma, which only sm_90 has");
    return plan_fastest(plan, config, plan_wgmma, error);
}

/* The constants are fitted to 26,000 configurations of 156 shapes on an H100: to the geometric mean
 * of their `stream` and `chained` times, and to what each shape's choice loses against its best. */
#include "kernels/hopper/plan/estimates.h"

#include <math.h>

#include "kernels/hopper/plan/clusters.h"

/* The larger, but more than either where they are close: two limits that are both near slow each
 * other down. */
static double slower(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

typedef struct occupancy {
    double together, waves; /* blocks on the busiest SM: at once, and how many times */
    int has_room;           /* for another, so that blocks which start early can pile up */
    int has_room_for_all;   /* of the next call's */
} occupancy;

static occupancy occupy(const fp4_plan *plan, const fp4_tiling *tiling, int64_t registers) {
    const fp4_device *device = plan->device;
    int threads = 32 * (tiling->col_warps * tiling->warp_parts + tiling->producer_warps);
    int64_t fit = fp4_max(1, fp4_min((device->shared_bytes + 1024) / (tiling->shared_bytes + 1024),
                                     65536 / (registers * threads)));
    int64_t blocks = fp4_divide_up(
        fp4_tiles(plan, tiling->tokens, tiling->cols) * tiling->block_parts,
        fp4_usable_sms(device, tiling->block_parts * (int)fp4_max(tiling->sharers, 1)));
    int64_t together = fp4_min(blocks, fit);
    return (occupancy){(double)together, (double)fp4_divide_up(blocks, together), fit > together,
                       fit >= 2 * together};
}

/* An SM's share of the weights' bytes. */
static double weight_bytes(const fp4_plan *plan) {
    fp4_shape s = plan->task.shape;
    return 0.55 * fp4_products(plan) * (double)s.l * (double)s.n * (double)s.k /
           plan->device->units;
}

double fp4_resident_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    occupancy sm = occupy(plan, tiling, 128);
    double tokens = exp2(ceil(log2((double)fp4_min(plan->task.shape.m, tiling->tokens))));
    double quantizing = 28 * sm.together * tokens * tiling->warp_parts;
    double steps = sm.waves * tiling->part_steps * (quantizing + 1460);
    double warps_per_scheduler = sm.together * ceil(tiling->col_warps * tiling->warp_parts / 4.0);
    return 1640 + slower(steps, weight_bytes(plan) / 11.6) +
           sm.waves * (870 * warps_per_scheduler + 720 * tiling->clustered);
}

double fp4_short_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    double blocks =
        (double)fp4_divide_up(fp4_tiles(plan, tiling->tokens, tiling->cols), plan->device->units);
    double block = 21.7 * tiling->cols + 22.7 * tiling->tokens + 76 * tiling->col_warps;
    return 2680 + blocks * block + 41.4 * tiling->tokens / tiling->col_warps;
}

double fp4_decode_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    int products = fp4_products(plan), warps = tiling->col_warps * tiling->warp_parts;
    int wide = tiling->cols * products / (16 * tiling->col_warps);
    occupancy sm = occupy(plan, tiling, FP4_DECODE_REGISTERS(wide));
    double issuing = ceil(sm.together * warps / 4) * wide * (205 + 4.6 * tiling->tokens);
    double streaming = weight_bytes(plan) / (plan->task.problem == FP4_MXFP4_MM ? 19.8 : 14.1);
    double steps = sm.waves * tiling->part_steps;
    double loop = hypot(steps * slower(issuing, 873), streaming);
    double token_tiles = ceil((double)plan->task.shape.m / tiling->tokens);
    double rereading = token_tiles > 1 ? 400 * token_tiles + 0.1 * streaming : 0;

    /* Two early steps hide the first loads, and small weights can all be in L2 before A comes. But
     * A queues behind a long prefetch. */
    int early = tiling->early_steps;
    int is_small = weight_bytes(plan) * plan->device->units <= (double)fp4_prefetch_limit(plan);
    int is_cached = is_small && sm.has_room_for_all && wide == 1 && early == tiling->part_steps - 1;
    double prefetching = 0.437 * fmax(early * streaming / steps - 3650, 0) +
                         101 * early * wide * sm.has_room - 428 * fmin(early, 2);

    double slice_bytes = tiling->inbox_offset;
    double filling = 0.03 * sm.together * slice_bytes + 1090 * ceil(slice_bytes / (3072 * warps));
    double sums = (double)tiling->tokens * tiling->cols * products * tiling->warp_parts;
    double ending =
        636 * tiling->clustered + sm.together * (36.3 * warps + 0.283 * sums) + 1100 * (wide - 1);
    return 1810 + prefetching + rereading + sm.waves * (filling + ending) +
           loop * (is_cached ? 0.915 : 1);
}

double fp4_preloaded_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    occupancy sm = occupy(plan, tiling, FP4_PRELOADED_REGISTERS);
    double filling =
        773 * ceil(tiling->stages * 4.0 / (3 * tiling->col_warps * tiling->warp_parts));
    double steps = sm.together * tiling->stages * (11 + 6.15 * tiling->cols);
    return (3270 + sm.waves * (630 + filling + steps)) * (sm.has_room_for_all ? 1 : 1.057);
}

/* One step of every warpgroup on an SM. */
static double round_clocks(const fp4_tiling *tiling, double groups, int folds) {
    double multiplying = tiling->tokens * (folds ? 1.575 : 3.15);
    double alone = 400 + 0.6 * multiplying;
    double issuing = groups * (275 + 0.39 * multiplying);
    double refilling = tiling->stages < tiling->part_steps ? 1660.0 / (tiling->stages - 1) : 0;
    return slower(slower(alone, issuing), slower(groups * multiplying, refilling));
}

static double ending_clocks(const fp4_plan *plan, const fp4_tiling *tiling, double together) {
    double storing = (fp4_products(plan) == 2 ? 0.36 : 0.23) / tiling->block_parts;
    double adding = tiling->warp_parts * tiling->block_parts > 1 ? 0.117 * tiling->warp_parts : 0;
    double meeting = 655 + 543 * tiling->inbox_reuses + 4.9 * tiling->tokens * tiling->block_parts;
    return 2390 + meeting * tiling->clustered +
           together * tiling->tokens * 16 * tiling->col_warps * (storing + adding);
}

double fp4_pipeline_clocks(const fp4_plan *plan, const fp4_tiling *tiling, int folds) {
    fp4_shape s = plan->task.shape;
    occupancy sm = occupy(plan, tiling, fp4_is_crowded(tiling) ? 96 : 64 + tiling->tokens / 2);
    double groups = tiling->col_warps * tiling->warp_parts / 4.0;
    double a_values = (double)s.l * (double)s.m * (double)s.k / plan->device->units;
    double start = 1780 + 0.24 * a_values + 5400 * folds + 206 * tiling->early_steps * groups;
    if (tiling->prefetched_codes) /* behind an ordinary kernel, A queues behind the prefetch */
        start += 0.0355 * weight_bytes(plan);
    double rounds = sm.waves * tiling->part_steps;
    if (tiling->dealt_tiles) {
        int64_t whole = fp4_tiles(plan, tiling->tokens, tiling->cols) / s.l - tiling->dealt_tiles;
        int64_t each = whole / tiling->blocks * tiling->part_steps + tiling->run_steps;
        rounds = (double)each + 4.26 + 2.28 * tiling->part_steps / tiling->run_steps;
    }
    double steps = (tiling->sharers || tiling->lag ? 1.04 : 1) * rounds *
                   round_clocks(tiling, sm.together * groups, folds);
    double streaming = weight_bytes(plan) / (s.m > tiling->tokens ? 5.9 : 12.5);

    /* A persistent block hides a good part of every ending but its last. */
    double endings = tiling->blocks ? 0.44 + 0.6 * sm.waves : sm.waves;
    return (start + slower(steps, streaming) + endings * ending_clocks(plan, tiling, sm.together)) *
           (sm.has_room ? 1.054 : 1) * (plan->task.problem == FP4_MXFP4_MM ? 1 : 1.056);
}

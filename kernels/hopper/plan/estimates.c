/* The constants are fitted to the logarithms of the `stream` times of several thousand
 * configurations. The decoding kernel's are from 47 shapes on an H100, and also minimize what its
 * choice loses against the best. The rest are from 60 shapes on an H200, and a last factor brings
 * each estimate to the H100's times. */
#include "kernels/hopper/plan/estimates.h"

#include <math.h>

/* The larger, but more than either where they are close: two limits that are both near slow each
 * other down. */
static double slower(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

/* A cluster stays within a GPC of about 16 SMs, and a card's last GPC is smaller. */
static int64_t usable_sms(const fp4_device *device, int cluster) {
    if (cluster <= 2)
        return device->units;
    int64_t clusters = (int64_t)(device->units / 16 - 1) * (16 / cluster) + 9 / cluster;
    return fp4_max(clusters, 1) * cluster;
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
    int64_t blocks =
        fp4_divide_up(fp4_tiles(plan, tiling->tokens, tiling->cols) * tiling->block_parts,
                      usable_sms(device, tiling->block_parts * (int)fp4_max(tiling->sharers, 1)));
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
    double quantizing = 19 * sm.together * tokens * tiling->warp_parts;
    double steps = sm.waves * tiling->part_steps * (quantizing + 1500);
    double warps_per_scheduler = sm.together * ceil(tiling->col_warps * tiling->warp_parts / 4.0);
    return 1.1 * (2500 + slower(steps, weight_bytes(plan) / 11) +
                  sm.waves * (240 * warps_per_scheduler + 960 * tiling->clustered));
}

double fp4_short_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    double blocks =
        (double)fp4_divide_up(fp4_tiles(plan, tiling->tokens, tiling->cols), plan->device->units);
    double block = 25.5 * tiling->cols + 31 * tiling->tokens + 127 * tiling->col_warps;
    return 1.1 * (1440 + blocks * block + 42.0 * tiling->tokens / tiling->col_warps);
}

double fp4_decode_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    int products = fp4_products(plan), warps = tiling->col_warps * tiling->warp_parts;
    int wide = tiling->cols * products / (16 * tiling->col_warps);
    occupancy sm = occupy(plan, tiling, FP4_DECODE_REGISTERS(wide));
    int is_nv = plan->task.problem != FP4_MXFP4_MM;
    double issuing = ceil(sm.together * warps / 4) * wide * (25 + 15 * tiling->tokens);
    double streaming = weight_bytes(plan) / (is_nv ? 10.7 : 14.1);
    double loop = hypot(sm.waves * tiling->part_steps * slower(issuing, 940), streaming);

    /* Small weights can all be in L2 before A comes. Otherwise A tends to queue behind them. */
    int is_small = weight_bytes(plan) * plan->device->units <= (double)fp4_prefetch_limit(plan);
    int is_cached = is_small && sm.has_room_for_all && wide == 1 &&
                    tiling->early_steps == tiling->part_steps - 1;
    double early_step =
        (is_nv ? 0 : 0.27 * streaming / tiling->part_steps) + 120 * wide * sm.has_room;

    double slice_bytes = tiling->inbox_offset;
    double filling = 0.038 * sm.together * slice_bytes + 570 * ceil(slice_bytes / (3072 * warps));
    double ending =
        580 * tiling->clustered + (75 * sm.together + 39 * is_nv) * warps + 1690 * (wide - 1);
    return 1260 + tiling->early_steps * early_step + sm.waves * (filling + ending) +
           loop * (is_cached ? 0.735 : 1);
}

double fp4_preloaded_clocks(const fp4_plan *plan, const fp4_tiling *tiling) {
    occupancy sm = occupy(plan, tiling, FP4_PRELOADED_REGISTERS);
    double filling =
        1460 * ceil(tiling->stages * 4.0 / (3 * tiling->col_warps * tiling->warp_parts));
    double steps = sm.together * tiling->stages * (35 + 6.65 * tiling->cols);
    return (1400 + sm.waves * (720 + filling + steps)) * (sm.has_room_for_all ? 1 : 1.1);
}

/* One step of every warpgroup on an SM. */
static double round_clocks(const fp4_tiling *tiling, double groups, int folds) {
    const double widening = 250;
    double multiplying = tiling->tokens * (folds ? 2 : 4);
    double alone = 190 + widening + multiplying;
    double issuing = groups * (widening + 0.42 * multiplying);
    double refilling = tiling->stages < tiling->part_steps ? 1400.0 / (tiling->stages - 1) : 0;
    return slower(slower(alone, issuing), slower(groups * multiplying, refilling));
}

double fp4_pipeline_clocks(const fp4_plan *plan, const fp4_tiling *tiling, int folds) {
    fp4_shape s = plan->task.shape;
    occupancy sm = occupy(plan, tiling, fp4_is_crowded(tiling) ? 96 : 64 + tiling->tokens / 2);
    double groups = tiling->col_warps * tiling->warp_parts / 4.0;
    double a_values = (double)s.l * (double)s.m * (double)s.k / plan->device->units;
    double start = 3000 + 0.16 * a_values + 5400 * folds + 87 * tiling->early_steps * groups;
    /* With many tokens the loop hides the loads anyway. Blocks that share an SM tend to lose. */
    if (tiling->prefetched_codes)
        start += 3.5 * (double)(s.l * s.m) + (sm.has_room || sm.together > 1 ? 500 : -500);
    double rounds = sm.waves * tiling->part_steps;
    if (tiling->dealt_tiles) {
        int64_t whole = fp4_tiles(plan, tiling->tokens, tiling->cols) / s.l - tiling->dealt_tiles;
        int64_t each = whole / tiling->blocks * tiling->part_steps + tiling->run_steps;
        rounds = (double)each + 3 + 1.5 * tiling->part_steps / tiling->run_steps;
    }
    double steps = (tiling->sharers || tiling->lag ? 1.03 : 1) * rounds *
                   round_clocks(tiling, sm.together * groups, folds);

    double storing = (fp4_products(plan) == 2 ? 0.35 : 0.1) / tiling->block_parts;
    double adding = tiling->warp_parts * tiling->block_parts > 1 ? 0.16 * tiling->warp_parts : 0;
    double ending = 1100 + (1300 + 600 * tiling->inbox_reuses) * tiling->clustered +
                    sm.together * tiling->tokens * 16 * tiling->col_warps * (storing + adding);
    /* A persistent block hides a good part of every ending but its last. */
    double endings = tiling->blocks ? 0.6 + 0.5 * sm.waves : sm.waves;
    return (start + slower(steps, weight_bytes(plan) / 13.8) + endings * ending) *
           (sm.has_room ? 1.04 : 1) * (plan->task.problem == FP4_MXFP4_MM ? 1.09 : 1.17);
}

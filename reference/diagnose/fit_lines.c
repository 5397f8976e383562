/* Fitting a factor or an offset to each band of rows or columns. Every output confines it to an
 * interval, so a band goes on for as long as its intervals overlap. */
#include "reference/diagnose/replay.h"
#include "reference/ranges.h"

double fp4_simplest_between(double low, double high, double base) {
    if (low <= 0 && high >= 0)
        return 0;
    double nearer = fmin(fabs(low), fabs(high)), further = fmax(fabs(low), fabs(high));
    int top = (int)floor(log(nearer) / log(base)) + 1;
    for (int place = top; place > top - 64; place--) {
        double unit = pow(base, place),
               value = round((nearer + fmin(further, base * nearer)) / 2 / unit) * unit;
        if (value >= nearer && value <= further)
            return copysign(value, low);
    }
    return low;
}

enum { LEAST_OUTPUTS = 3 }; /* for each unknown, since any number fits one */

typedef struct fitting {
    const fp4_scene *scene;
    const fp4_interval *sums; /* what an honest kernel holds in f32, before it stores */
    fp4_fault fault;
} fitting;

static const fp4_range ANY = {-INFINITY, INFINITY}, NONE = {INFINITY, -INFINITY};

/* The numbers that round to `value`, and a few f32 ulps more. */
static fp4_range cell_of(fp4_dtype type, float value) {
    double slack = fabsf(value) * 0x1p-22;
    return (fp4_range){((double)value + fp4_round_and_move(type, value, -1)) / 2 - slack,
                       ((double)value + fp4_round_and_move(type, value, 1)) / 2 + slack};
}

static fp4_range allowed_by(const fitting *job, int64_t index) {
    const fp4_scene *scene = job->scene;
    float got = fp4_scene_got(scene, index);
    fp4_range sum = {job->sums[index].low, job->sums[index].high};
    if (!isfinite(got) || !isfinite(sum.low) || !isfinite(sum.high))
        return isnan(got) && fp4_scene_is_wrong(scene, index) ? NONE : ANY;
    fp4_range cell = cell_of(scene->type, got);
    if (job->fault.kind == FP4_OFFSETS)
        return (fp4_range){cell.low - sum.high, cell.high - sum.low};
    double bias =
        job->fault.number & FP4_FIT_AFTER_BIAS ? 0 : fp4_dense_bias(scene->dense, index % scene->n);
    if (sum.low <= bias && bias <= sum.high)
        return ANY;
    fp4_range left =
        fp4_ordered((cell.low - bias) / (sum.low - bias), (cell.high - bias) / (sum.low - bias));
    fp4_range right =
        fp4_ordered((cell.low - bias) / (sum.high - bias), (cell.high - bias) / (sum.high - bias));
    return (fp4_range){fmin(left.low, right.low), fmax(left.high, right.high)};
}

static fp4_range overlap(fp4_range a, fp4_range b) {
    return (fp4_range){fmax(a.low, b.low), fmin(a.high, b.high)};
}

static fp4_range allowed_by_line(const fitting *job, int64_t line) {
    const fp4_scene *scene = job->scene;
    int by_row = job->fault.number & FP4_FIT_BY_ROW;
    fp4_range allowed = ANY;
    for (int64_t i = 0; i < (by_row ? scene->n : scene->m) && allowed.low <= allowed.high; i++)
        allowed =
            overlap(allowed, allowed_by(job, by_row ? line * scene->n + i : i * scene->n + line));
    return allowed;
}

/* Returns how many bands are changed, or 0 if there is no fit. A factor of 0 is none: it would
 * only say that nothing was stored. */
static int64_t fit_bands(const fitting *job, double *table) {
    double neutral = job->fault.kind == FP4_FACTORS;
    int64_t changed = 0;
    for (int64_t first = 0, end = 0; first < job->fault.end; first = end) {
        fp4_range band = ANY;
        for (; end < job->fault.end; end++) {
            fp4_range narrower = overlap(band, allowed_by_line(job, end));
            if (narrower.low > narrower.high)
                break;
            band = narrower;
        }
        if (end == first)
            return 0;
        int is_neutral = band.low <= neutral && neutral <= band.high;
        double value = is_neutral ? neutral : fp4_simplest_between(band.low, band.high, 10);
        int64_t outputs = (end - first) * (job->scene->m * job->scene->n / job->fault.end);
        if (!is_neutral &&
            (outputs < LEAST_OUTPUTS || value == 0 || !isfinite(band.high - band.low)))
            return 0;
        changed += !is_neutral;
        for (int64_t i = first; i < end; i++)
            table[i] = value;
    }
    return changed;
}

static fp4_status fit_each_way(fitting *job, fp4_pool *pool, fp4_fault_visitor visit, void *context,
                               fp4_error *error) {
    const fp4_scene *scene = job->scene;
    int has_bias = scene->dense.linear && scene->dense.linear->bias.values;
    fp4_fault best = {0};
    int64_t fewest = (scene->wrong - 1) / LEAST_OUTPUTS;
    for (int way = has_bias ? 0 : 2; way < 6; way++) {
        job->fault = (fp4_fault){way < 4 ? FP4_FACTORS : FP4_OFFSETS, way % 4,
                                 .end = way % 2 ? scene->m : scene->n};
        double *table = fp4_pool_alloc(pool, job->fault.end, sizeof *table, error);
        if (!table)
            return FP4_NO_MEMORY;
        int64_t changed = fit_bands(job, table);
        if (changed > 0 && changed <= fewest) {
            best = job->fault;
            best.table = table;
            fewest = changed - 1;
        }
    }
    if (best.table)
        visit(context, best);
    return FP4_OK;
}

fp4_status fp4_fit_lines(const fp4_scene *scene, fp4_pool *pool, fp4_fault_visitor visit,
                         void *context, fp4_error *error) {
    fp4_product product = scene->dense.product ? *scene->dense.product : (fp4_product){0};
    fp4_linear linear = scene->dense.linear ? *scene->dense.linear : (fp4_linear){0};
    product.out_type = linear.out_type = FP4_F32;
    fp4_dense in_f32 = {scene->dense.product ? &product : NULL,
                        scene->dense.linear ? &linear : NULL};
    fp4_expected *expected = NULL;
    FP4_TRY(fp4_dense_expected_create(in_f32, scene->threads, &expected, error));
    fitting job = {.scene = scene};
    fp4_status status = fp4_expected_envelope(expected, &job.sums, error);
    if (status == FP4_OK)
        status = fit_each_way(&job, pool, visit, context, error);
    fp4_expected_destroy(expected);
    return status;
}

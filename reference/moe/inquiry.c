#include "reference/moe/inquiry.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "reference/diagnose/fault.h"
#include "support/parallel.h"
#include "support/sizes.h"

fp4_moe_miss fp4_moe_miss_of(const fp4_moe_inquiry *inquiry, int64_t token, const double *y) {
    fp4_moe_miss miss = {.outputs = inquiry->moe->x.cols};
    double size = 0;
    for (int64_t col = 0; col < miss.outputs; col++) {
        double got = fp4_moe_got(inquiry, token, col), off = got - y[col];
        size += isfinite(got) ? got * got : 0;
        if (got == y[col] || (isnan(got) && isnan(y[col])))
            continue;
        miss.unequal++;
        miss.error += isnan(off) ? INFINITY : off * off;
    }
    miss.error = miss.unequal ? miss.error / size : 0;
    return miss;
}

/* Rows of H values, each made on one thread. */
typedef struct table {
    const fp4_moe_inquiry *inquiry;
    const fp4_moe_fault *faults; /* a row for each fault and witness; or if NULL, for each expert */
    int tokens;
    const int32_t *experts; /* of those rows; NULL for all */
    double *rows;
    _Atomic int has_failed;
} table;

static void fill_rows(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    table *job = context;
    const fp4_moe *moe = job->inquiry->moe;
    const int64_t *tokens = job->inquiry->tokens;
    for (int64_t i = first; i < end; i++) {
        double *row = job->rows + i * moe->x.cols;
        int64_t expert = job->experts ? job->experts[i] : i;
        if (job->faults)
            job->has_failed |= fp4_faulty_token(moe, &job->faults[i / job->tokens],
                                                tokens[i % job->tokens], row, NULL) != FP4_OK;
        else if (expert >= 0)
            job->has_failed |= fp4_faulty_expert(moe, &(fp4_moe_fault){0}, *tokens * moe->top,
                                                 expert, row, NULL) != FP4_OK;
    }
}

/* One more row follows, of zeros. */
static fp4_status fill(table *job, int64_t count, fp4_error *error) {
    const fp4_moe_inquiry *inquiry = job->inquiry;
    job->rows =
        fp4_pool_alloc(inquiry->pool, (count + 1) * inquiry->moe->x.cols, sizeof(double), error);
    if (!job->rows)
        return FP4_NO_MEMORY;
    fp4_parallel_for(count, 1, inquiry->threads, fill_rows, job);
    return job->has_failed ? fp4_fail(error, FP4_NO_MEMORY, "out of memory") : FP4_OK;
}

fp4_status fp4_moe_weigh(const fp4_moe_inquiry *inquiry, const fp4_moe_fault *faults, int count,
                         int tokens, fp4_moe_miss *misses, fp4_error *error) {
    table job = {inquiry, faults, .tokens = tokens};
    FP4_TRY(fill(&job, (int64_t)count * tokens, error));
    for (int i = 0; i < count; i++) {
        misses[i] = (fp4_moe_miss){0};
        for (int t = 0; t < tokens; t++, job.rows += inquiry->moe->x.cols) {
            fp4_moe_miss one = fp4_moe_miss_of(inquiry, inquiry->tokens[t], job.rows);
            misses[i].error += one.error / tokens;
            misses[i].unequal += one.unequal;
            misses[i].outputs += one.outputs;
        }
    }
    return FP4_OK;
}

/* A rounding shows in a replay once those before it are right. So each round takes the one change
 * that helps most. */
fp4_status fp4_moe_fit_roundings(const fp4_moe_inquiry *inquiry, fp4_moe_fault *fault,
                                 fp4_error *error) {
    enum { OUTPUTS = 2048, STEPS = FP4_MOE_ROUNDING_COUNT };
    int tokens = (int)fp4_min(inquiry->count, fp4_divide_up(OUTPUTS, inquiry->moe->x.cols));
    *fault = (fp4_moe_fault){.cause = FP4_CAUSE_NONE};
    for (int round = 0, best = 0; round < STEPS && best < STEPS; round++) {
        fp4_moe_fault trials[STEPS + 1];
        fp4_moe_miss misses[STEPS + 1];
        for (int step = 0; step <= STEPS; step++)
            trials[step] =
                (fp4_moe_fault){.roundings = (fault->roundings ^ 1 << step) % (1 << STEPS)};
        FP4_TRY(fp4_moe_weigh(inquiry, trials, STEPS + 1, tokens, misses, error));
        misses[STEPS].error *= 0.95; /* what a change must beat */
        best = STEPS;
        for (int step = 0; step < STEPS; step++)
            best = misses[step].error < misses[best].error ? step : best;
        fault->roundings = trials[best].roundings;
    }
    if (fault->roundings)
        fault->cause = fault->roundings == 1 << FP4_KEEPS_HIDDEN ? FP4_CAUSE_ACTIVATION
                                                                 : FP4_CAUSE_NARROW_PARTIALS;
    return FP4_OK;
}

/* Over the columns in which both are finite. */
static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += isfinite(a[i] * b[i]) ? a[i] * b[i] : 0;
    return sum;
}

static void add_times(double *to, double factor, const double *from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

static double *first_output(const fp4_moe_inquiry *inquiry, fp4_error *error) {
    double *got = fp4_pool_alloc(inquiry->pool, inquiry->moe->x.cols, sizeof *got, error);
    for (int64_t col = 0; got && col < inquiry->moe->x.cols; col++)
        got[col] = fp4_moe_got(inquiry, *inquiry->tokens, col);
    return got;
}

fp4_status fp4_moe_fit_factor(const fp4_moe_inquiry *inquiry, fp4_moe_fault *fault,
                              fp4_error *error) {
    int64_t cols = inquiry->moe->x.cols;
    *fault = (fp4_moe_fault){.cause = FP4_CAUSE_NONE};
    table exact = {inquiry, fault, .tokens = 1};
    FP4_TRY(fill(&exact, 1, error));
    const double *got = first_output(inquiry, error);
    if (!got)
        return FP4_NO_MEMORY;
    double factor = dot(got, exact.rows, cols) / dot(exact.rows, exact.rows, cols);
    if (!isnormal(factor))
        return FP4_OK;
    double doubt = fabs(factor) * 0x1p-6 / sqrt((double)cols);
    factor = fp4_simplest_between(factor - doubt, factor + doubt, 10);
    const char *finding =
        fp4_pool_format(inquiry->pool, error, "every output is %g times the right one", factor);
    *fault = (fp4_moe_fault){FP4_CAUSE_CONSTANT_FACTOR, finding, FP4_MOE_FACTOR, .value = factor};
    return finding ? FP4_OK : FP4_NO_MEMORY;
}

typedef struct exchange {
    int64_t slot;
    int32_t expert; /* E stands for none */
    double gain;
} exchange;

/* Updates `best` if another expert in the place of `held` would leave less of `rest`. */
static void try_experts(const table *outputs, const double *rest, int64_t slot, int32_t held,
                        exchange *best) {
    const fp4_moe *moe = outputs->inquiry->moe;
    double weight = moe->weights[*outputs->inquiry->tokens * moe->top + slot];
    const double *before = outputs->rows + held * moe->x.cols;
    for (int32_t expert = 0; expert <= moe->experts; expert++) {
        const double *after = outputs->rows + expert * moe->x.cols;
        double gain = 0;
        for (int64_t col = 0; col < moe->x.cols; col++) {
            double change = weight * (after[col] - before[col]);
            gain += isfinite(change * rest[col]) ? change * (2 * rest[col] - change) : 0;
        }
        if (gain > best->gain)
            *best = (exchange){slot, expert, gain};
    }
}

/* If every id of the token moved by one amount, all ids are taken to. */
static fp4_status name_moves(const fp4_moe_inquiry *inquiry, const int32_t *ids,
                             const int32_t *taken, fp4_moe_fault *fault, fp4_error *error) {
    int32_t experts = (int32_t)inquiry->moe->experts, from = -1, to = 0;
    int32_t *map = fp4_pool_alloc(inquiry->pool, experts, sizeof *map, error);
    int moved = 0, in_step = 1;
    for (int64_t slot = 0; slot < inquiry->moe->top; slot++) {
        if (ids[slot] >= 0 && taken[slot] != ids[slot] && moved++ == 0)
            from = ids[slot], to = taken[slot];
    }
    for (int64_t slot = 0; slot < inquiry->moe->top; slot++)
        in_step &= ids[slot] < 0 || (taken[slot] - ids[slot] - to + from) % experts == 0;
    if (!map || !moved)
        return map ? FP4_OK : FP4_NO_MEMORY;
    int32_t shift = in_step && moved > 1 ? (to - from + experts) % experts : 0;
    for (int32_t id = 0; id < experts; id++)
        map[id] = (id + shift) % experts;
    for (int64_t slot = 0; slot < inquiry->moe->top; slot++)
        if (ids[slot] >= 0)
            map[ids[slot]] = taken[slot] < experts ? taken[slot] : -1;
    char text[FP4_SENTENCE_BYTES];
    fp4_say(text, to < experts ? "expert %d is read as expert %d" : "expert %d is left out", from,
            to);
    if (moved > 1)
        fp4_say(text, "%s, and %s", text, shift ? "the others as far on" : "more are wrong");
    *fault =
        (fp4_moe_fault){FP4_CAUSE_WRONG_EXPERT, fp4_pool_format(inquiry->pool, error, "%s", text),
                        FP4_MOE_MAPS_IDS, .ids = map};
    return fault->finding ? FP4_OK : FP4_NO_MEMORY;
}

/* Experts' outputs are nearly orthogonal, so the best exchange of each round finds them. */
fp4_status fp4_moe_fit_ids(const fp4_moe_inquiry *inquiry, fp4_moe_fault *fault, fp4_error *error) {
    const fp4_moe *moe = inquiry->moe;
    const int32_t *ids = moe->ids + *inquiry->tokens * moe->top;
    const float *weights = moe->weights + *inquiry->tokens * moe->top;
    int64_t cols = moe->x.cols;
    table outputs = {.inquiry = inquiry};
    *fault = (fp4_moe_fault){.cause = FP4_CAUSE_NONE};
    FP4_TRY(fill(&outputs, moe->experts, error));
    double *rest = first_output(inquiry, error);
    if (!rest)
        return FP4_NO_MEMORY;
    int32_t taken[FP4_MAX_TOP] = {0};
    memcpy(taken, ids, (size_t)moe->top * sizeof *ids);
    for (int64_t slot = 0; slot < moe->top; slot++)
        if (ids[slot] >= 0)
            add_times(rest, -weights[slot], outputs.rows + ids[slot] * cols, cols);
    for (int64_t round = 0; round < 4 * moe->top; round++) {
        exchange best = {0};
        for (int64_t slot = 0; slot < moe->top; slot++)
            if (ids[slot] >= 0)
                try_experts(&outputs, rest, slot, taken[slot], &best);
        if (best.gain == 0)
            break;
        add_times(rest, weights[best.slot], outputs.rows + taken[best.slot] * cols, cols);
        add_times(rest, -weights[best.slot], outputs.rows + best.expert * cols, cols);
        taken[best.slot] = best.expert;
    }
    return name_moves(inquiry, ids, taken, fault, error);
}

/* Least squares, by Gauss-Seidel. */
fp4_status fp4_moe_fit_weights(const fp4_moe_inquiry *inquiry, double weights[FP4_MAX_TOP],
                               fp4_moe_miss *miss, fp4_error *error) {
    enum { SWEEPS = 50 };
    const fp4_moe *moe = inquiry->moe;
    int64_t cols = moe->x.cols;
    table outputs = {.inquiry = inquiry, .experts = moe->ids + *inquiry->tokens * moe->top};
    FP4_TRY(fill(&outputs, moe->top, error));
    double *rest = first_output(inquiry, error), *y = outputs.rows + moe->top * cols;
    if (!rest)
        return FP4_NO_MEMORY;
    memset(weights, 0, FP4_MAX_TOP * sizeof *weights);
    for (int64_t i = 0; i < SWEEPS * moe->top; i++) {
        const double *row = outputs.rows + i % moe->top * cols;
        double size = dot(row, row, cols), change = size > 0 ? dot(row, rest, cols) / size : 0;
        weights[i % moe->top] += change;
        add_times(rest, -change, row, cols);
        add_times(y, change, row, cols);
    }
    *miss = fp4_moe_miss_of(inquiry, *inquiry->tokens, y);
    return FP4_OK;
}

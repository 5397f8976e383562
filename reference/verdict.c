#include "reference/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "reference/bound.h"
#include "reference/gemm.h"
#include "reference/parallel.h"
#include "reference/rounding.h"
#include "reference/sample.h"
#include "reference/sizes.h"

/* What a thread replays in about 0.1 s. A count rather than a clock, so that a verdict repeats. */
#define REPLAYED_MULTIPLIES_PER_THREAD 40000000

struct fp4_expected {
    fp4_product product;
    int threads;
    int64_t outputs;
    void *values;
    fp4_interval *bounds; /* NULL until an output differs */
};

const char *fp4_verdict_name(fp4_verdict verdict) {
    static const char *const names[] = {"exact", "model", "bounded", "FAIL", "skipped"};
    return (unsigned)verdict <= FP4_SKIPPED ? names[verdict] : "unknown";
}

static fp4_status no_memory(const char *what, int64_t outputs, fp4_error *error) {
    return fp4_fail(error, FP4_NO_MEMORY, "no memory for the %s of %" PRId64 " outputs", what,
                    outputs);
}

fp4_status fp4_expected_create(const fp4_product *product, int threads, fp4_expected **expected,
                               fp4_error *error) {
    *expected = NULL;
    FP4_TRY(fp4_product_validate(product, error));
    int64_t outputs = product->a.rows * product->b[0].rows;
    fp4_expected *made = malloc(sizeof *made);
    if (!made)
        return no_memory("exact values", outputs, error);
    *made = (fp4_expected){*product, fp4_thread_count(threads), outputs, NULL, NULL};
    made->values = malloc((size_t)(outputs * fp4_dtype_size(product->out_type)) + 1);
    fp4_status status = made->values ? fp4_gemm(product, made->values, threads, error)
                                     : no_memory("exact values", outputs, error);
    if (status == FP4_OK)
        *expected = made;
    else
        fp4_expected_destroy(made);
    return status;
}

void fp4_expected_destroy(fp4_expected *expected) {
    if (!expected)
        return;
    free(expected->values);
    free(expected->bounds);
    free(expected);
}

const void *fp4_expected_values(const fp4_expected *expected) {
    return expected->values;
}

static fp4_status find_bounds(fp4_expected *expected, fp4_error *error) {
    if (expected->bounds)
        return FP4_OK;
    fp4_interval *bounds = malloc((size_t)expected->outputs * sizeof *bounds);
    if (!bounds)
        return no_memory("bounds", expected->outputs, error);
    fp4_status status = fp4_gemm_bounds(&expected->product, bounds, expected->threads, error);
    if (status == FP4_OK)
        expected->bounds = bounds;
    else
        free(bounds);
    return status;
}

/* Outputs that break one rule. */
typedef struct offenders {
    int64_t count, first;
} offenders;

static void add_offenders(offenders *all, offenders more) {
    if (more.count > 0 && (all->count == 0 || more.first < all->first))
        all->first = more.first;
    all->count += more.count;
}

typedef struct trial {
    fp4_expected *expected;
    const void *got;
    const fp4_replay *replay;
    fp4_judgement *judgement;
    uint8_t *marks; /* for each output, with a replay */
    offenders out_of_bound, unlike_replay;
    pthread_mutex_t lock; /* over `unlike_replay` and the count of modelled outputs */
} trial;

static int same_value(float a, float b) {
    return a == b || (isnan(a) && isnan(b));
}

static float output(const trial *t, const void *values, int64_t index) {
    return fp4_load(t->expected->product.out_type, values, index);
}

/* The first output from `index` on that differs from the exact one, or the count of outputs. */
static int64_t next_difference(const trial *t, int64_t index) {
    enum { RUN = 128 }; /* bytes */
    const fp4_expected *expected = t->expected;
    fp4_dtype type = expected->product.out_type;
    const char *got = t->got, *exact = expected->values;
    int64_t size = fp4_dtype_size(type), per_run = RUN / size;
    while (index < expected->outputs) {
        int64_t end = fp4_min((index | (per_run - 1)) + 1, expected->outputs);
        if (memcmp(got + index * size, exact + index * size, (size_t)((end - index) * size)) != 0)
            for (; index < end; index++)
                if (fp4_load_bits(type, got, index) != fp4_load_bits(type, exact, index) &&
                    !same_value(output(t, got, index), output(t, exact, index)))
                    return index;
        index = end;
    }
    return index;
}

static int meets_contest(fp4_format format, double got, double exact) {
    double tolerance = format == FP4_MXFP4 ? 1e-2 : 1e-3;
    return isfinite(exact) && fabs(got - exact) <= tolerance + tolerance * fabs(exact);
}

static void hold_to_bound(trial *t, int64_t first) {
    const fp4_expected *expected = t->expected;
    for (int64_t i = first; i < expected->outputs; i = next_difference(t, i + 1)) {
        float got = output(t, t->got, i), exact = output(t, expected->values, i);
        t->judgement->inexact++;
        t->judgement->past_contest += !meets_contest(expected->product.a.format, got, exact);
        if (!(got >= expected->bounds[i].low && got <= expected->bounds[i].high)) /* or NaN */
            add_offenders(&t->out_of_bound, (offenders){1, i});
        if (t->marks)
            t->marks[i] = FP4_DIFFERS;
    }
}

static float replayed(const trial *t, int64_t index) {
    const fp4_product *product = &t->expected->product;
    int64_t n = product->b[0].rows;
    float value = t->replay->at(t->replay->context, product, index / n, index % n);
    return fp4_dtype_value(product->out_type,
                           fp4_encode(fp4_dtype_encoding(product->out_type), value));
}

static void replay_range(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    trial *t = context;
    offenders unlike = {0, 0};
    int64_t modelled = 0;
    for (int64_t i = first; i < end; i++) {
        if (t->marks[i] != FP4_SAMPLED)
            continue;
        modelled++;
        if (!same_value(replayed(t, i), output(t, t->got, i)))
            add_offenders(&unlike, (offenders){1, i});
    }
    pthread_mutex_lock(&t->lock);
    add_offenders(&t->unlike_replay, unlike);
    t->judgement->modelled += modelled;
    pthread_mutex_unlock(&t->lock);
}

static void hold_to_replay(trial *t) {
    const fp4_expected *expected = t->expected;
    const fp4_product *product = &expected->product;
    int64_t cost = (product->a.cols + 64) * (product->gated ? 2 : 1);
    int64_t per_thread = fp4_max(REPLAYED_MULTIPLIES_PER_THREAD / cost, 1);
    fp4_sampling sampling = {.rows = product->a.rows,
                             .cols = product->b[0].rows,
                             .tile_rows = t->replay->tile_rows,
                             .tile_cols = t->replay->tile_cols,
                             .differing = t->judgement->inexact,
                             .budget = per_thread * expected->threads};
    fp4_sample_outputs(&sampling, t->marks);
    int64_t grain = fp4_max(expected->outputs / (16L * expected->threads), per_thread / 256);
    fp4_parallel_for(expected->outputs, grain, expected->threads, replay_range, t);
}

static void explain(const trial *t) {
    const fp4_expected *expected = t->expected;
    fp4_judgement *judgement = t->judgement;
    int64_t n = expected->product.b[0].rows;
    int64_t i = t->out_of_bound.count ? t->out_of_bound.first : t->unlike_replay.first;
    int digits = expected->product.out_type == FP4_F32 ? 9 : 6;
    char first[128];
    (void)snprintf(first, sizeof first, "first at (%" PRId64 ", %" PRId64 "): got %.*g, exact %.*g",
                   i / n, i % n, digits, (double)output(t, t->got, i), digits,
                   (double)output(t, expected->values, i));
    if (t->out_of_bound.count)
        (void)snprintf(judgement->reason, sizeof judgement->reason,
                       "%" PRId64 " of %" PRId64 " outputs are outside the bound; %s, allowed "
                       "%.*g to %.*g",
                       t->out_of_bound.count, expected->outputs, first, digits,
                       (double)expected->bounds[i].low, digits, (double)expected->bounds[i].high);
    else
        (void)snprintf(judgement->reason, sizeof judgement->reason,
                       "%" PRId64 " of %" PRId64 " modelled outputs are within the bound but "
                       "unlike the replay, which may be what is wrong; %s, replay %.*g",
                       t->unlike_replay.count, judgement->modelled, first, digits,
                       (double)replayed(t, i));
}

static fp4_verdict decide(const trial *t) {
    if (t->out_of_bound.count)
        return FP4_FAIL;
    if (!t->replay)
        return FP4_BOUNDED;
    if (t->unlike_replay.count == 0)
        return FP4_MODEL;
    return t->replay->unconfirmed ? FP4_BOUNDED : FP4_FAIL;
}

fp4_status fp4_judge(fp4_expected *expected, const void *got, const fp4_replay *replay,
                     fp4_judgement *judgement, fp4_error *error) {
    *judgement = (fp4_judgement){.verdict = FP4_FAIL, .outputs = expected->outputs};
    trial t = {.expected = expected,
               .got = got,
               .replay = replay && replay->at ? replay : NULL,
               .judgement = judgement,
               .lock = PTHREAD_MUTEX_INITIALIZER};
    int64_t first = next_difference(&t, 0);
    if (first == expected->outputs) {
        judgement->verdict = FP4_EXACT;
        return FP4_OK;
    }
    FP4_TRY(find_bounds(expected, error));
    t.marks = t.replay ? calloc((size_t)expected->outputs, 1) : NULL;
    if (t.replay && !t.marks)
        return no_memory("sample", expected->outputs, error);
    hold_to_bound(&t, first);
    if (t.replay && t.out_of_bound.count == 0)
        hold_to_replay(&t);
    judgement->verdict = decide(&t);
    if (judgement->verdict == FP4_FAIL)
        explain(&t);
    free(t.marks);
    return FP4_OK;
}

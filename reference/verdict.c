#include "reference/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "reference/float_mode.h"
#include "reference/sample.h"
#include "reference/subject.h"
#include "support/parallel.h"
#include "support/sizes.h"

/* What a thread replays in about 0.1 s. A count rather than a clock, so that a verdict repeats. */
#define REPLAYED_MULTIPLIES_PER_THREAD 40000000

struct fp4_expected {
    fp4_subject subject;
    int threads;
    int64_t outputs;
    void *values;
    fp4_envelope envelope; /* empty until an output differs */
    double rounding;       /* the sum of its squared residues */
    max_align_t problem[];
};

const char *fp4_verdict_name(fp4_verdict verdict) {
    static const char *const names[] = {"exact", "model", "bounded", "FAIL", "skipped"};
    return (unsigned)verdict <= FP4_SKIPPED ? names[verdict] : "unknown";
}

static fp4_status no_memory(const char *what, int64_t outputs, fp4_error *error) {
    return fp4_fail(error, FP4_NO_MEMORY, "no memory for the %s of %" PRId64 " outputs", what,
                    outputs);
}

fp4_status fp4_subject_expected(const fp4_subject *subject, int threads, fp4_expected **expected,
                                fp4_error *error) {
    *expected = NULL;
    int64_t outputs = subject->rows * subject->cols;
    fp4_expected *made = malloc(sizeof *made + subject->problem_bytes);
    if (!made)
        return no_memory("exact values", outputs, error);
    *made = (fp4_expected){
        .subject = *subject, .threads = fp4_thread_count(threads), .outputs = outputs};
    made->subject.problem = memcpy(made->problem, subject->problem, subject->problem_bytes);
    made->values = malloc((size_t)(outputs * fp4_dtype_size(subject->type)) + 1);
    fp4_status status = made->values ? subject->compute(made->problem, made->values, threads, error)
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
    free(expected->envelope.allowed);
    free(expected->envelope.residues);
    free(expected);
}

const void *fp4_expected_values(const fp4_expected *expected) {
    return expected->values;
}

const fp4_subject *fp4_expected_subject(const fp4_expected *expected) {
    return &expected->subject;
}

static fp4_status find_envelope(fp4_expected *expected, fp4_error *error) {
    if (expected->envelope.allowed)
        return FP4_OK;
    size_t count = (size_t)expected->outputs + 1;
    fp4_envelope envelope = {expected->subject.type, expected->values,
                             malloc(count * sizeof(fp4_interval)), malloc(count * sizeof(float))};
    fp4_status status =
        envelope.allowed && envelope.residues
            ? expected->subject.envelop(expected->problem, &envelope, expected->threads, error)
            : no_memory("envelope", expected->outputs, error);
    if (status != FP4_OK) {
        free(envelope.allowed);
        free(envelope.residues);
        return status;
    }
    for (int64_t i = 0; i < expected->outputs; i++)
        expected->rounding += (double)envelope.residues[i] * envelope.residues[i];
    expected->envelope = envelope;
    return FP4_OK;
}

fp4_status fp4_expected_envelope(fp4_expected *expected, const fp4_interval **allowed,
                                 fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(find_envelope(expected, error));
    *allowed = expected->envelope.allowed;
    return FP4_OK;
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
    const fp4_subject_replay *replay;
    fp4_judgement *judgement;
    uint8_t *marks; /* for each output, with a replay */
    offenders out_of_bound, unlike_replay;
    pthread_mutex_t lock; /* over `unlike_replay` and the count of modelled outputs */
} trial;

static float output(const trial *t, const void *values, int64_t index) {
    return fp4_load(t->expected->subject.type, values, index);
}

/* The first output from `index` on that differs from the exact one, or the count of outputs. */
static int64_t next_difference(const trial *t, int64_t index) {
    enum { RUN = 128 }; /* bytes */
    const fp4_expected *expected = t->expected;
    fp4_dtype type = expected->subject.type;
    const char *got = t->got, *exact = expected->values;
    int64_t size = fp4_dtype_size(type), per_run = RUN / size;
    while (index < expected->outputs) {
        int64_t end = fp4_min((index | (per_run - 1)) + 1, expected->outputs);
        if (memcmp(got + index * size, exact + index * size, (size_t)((end - index) * size)) != 0)
            for (; index < end; index++)
                if (fp4_load_bits(type, got, index) != fp4_load_bits(type, exact, index) &&
                    !fp4_same_value(output(t, got, index), output(t, exact, index)))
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
        t->judgement->past_contest += !meets_contest(expected->subject.format, got, exact);
        if (!(got >= expected->envelope.allowed[i].low &&
              got <= expected->envelope.allowed[i].high)) /* or NaN */
            add_offenders(&t->out_of_bound, (offenders){1, i});
        if (t->marks)
            t->marks[i] = FP4_DIFFERS;
    }
}

static float replayed(const trial *t, int64_t index) {
    const fp4_subject *subject = &t->expected->subject;
    int64_t n = subject->cols;
    float value = t->replay->at(t->replay->context, subject->problem, index / n, index % n);
    return fp4_dtype_value(subject->type, fp4_encode(fp4_dtype_encoding(subject->type), value));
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
        if (!fp4_same_value(replayed(t, i), output(t, t->got, i)))
            add_offenders(&unlike, (offenders){1, i});
    }
    pthread_mutex_lock(&t->lock);
    add_offenders(&t->unlike_replay, unlike);
    t->judgement->modelled += modelled;
    pthread_mutex_unlock(&t->lock);
}

static void hold_to_replay(trial *t) {
    const fp4_expected *expected = t->expected;
    const fp4_subject *subject = &expected->subject;
    int64_t per_thread = fp4_max(REPLAYED_MULTIPLIES_PER_THREAD / subject->multiplies, 1);
    fp4_sampling sampling = {.rows = subject->rows,
                             .cols = subject->cols,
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
    int64_t n = expected->subject.cols;
    int64_t i = t->out_of_bound.count ? t->out_of_bound.first : t->unlike_replay.first;
    int digits = expected->subject.type == FP4_F32 ? 9 : 6;
    char first[128];
    (void)snprintf(first, sizeof first, "first at (%" PRId64 ", %" PRId64 "): got %.*g, exact %.*g",
                   i / n, i % n, digits, (double)output(t, t->got, i), digits,
                   (double)output(t, expected->values, i));
    if (t->out_of_bound.count)
        (void)snprintf(judgement->reason, sizeof judgement->reason,
                       "%" PRId64 " of %" PRId64 " outputs are outside the bound; %s, allowed "
                       "%.*g to %.*g",
                       t->out_of_bound.count, expected->outputs, first, digits,
                       (double)expected->envelope.allowed[i].low, digits,
                       (double)expected->envelope.allowed[i].high);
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

fp4_status fp4_subject_judge(fp4_expected *expected, const void *got,
                             const fp4_subject_replay *replay, fp4_judgement *judgement,
                             fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    *judgement = (fp4_judgement){.verdict = FP4_FAIL, .outputs = expected->outputs};
    trial t = {.expected = expected,
               .got = got,
               .replay = replay,
               .judgement = judgement,
               .lock = PTHREAD_MUTEX_INITIALIZER};
    int64_t first = next_difference(&t, 0);
    if (first == expected->outputs) {
        judgement->verdict = FP4_EXACT;
        return FP4_OK;
    }
    FP4_TRY(find_envelope(expected, error));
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

/* Where the output has the exact bits, its error is the residue, so only the others are visited. */
fp4_status fp4_error_ratio(fp4_expected *expected, const void *got, double *ratio,
                           fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    trial t = {.expected = expected, .got = got};
    double excess = 0;
    *ratio = 1;
    for (int64_t i = next_difference(&t, 0); i < expected->outputs;
         i = next_difference(&t, i + 1)) {
        FP4_TRY(find_envelope(expected, error));
        double off = (double)output(&t, got, i) - output(&t, expected->values, i);
        excess += isfinite(off) ? off * (off - 2.0 * expected->envelope.residues[i]) : INFINITY;
    }
    if (excess > 0)
        *ratio = sqrt(1 + excess / expected->rounding);
    return FP4_OK;
}

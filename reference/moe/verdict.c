/* Judging a layer: each output by its envelope, all by their budget, and a sample by the replay. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "reference/float_mode.h"
#include "reference/moe/expected.h"
#include "reference/moe/parts.h"
#include "reference/subject.h"
#include "support/parallel.h"

/* A count rather than a clock, so that a verdict repeats. */
enum { REPLAYED_MULTIPLIES_PER_THREAD = 20000000, LEAST_REPLAYED_COLS = 256 };

/* The subject's problem is a pointer to the fp4_moe_expected. */
static fp4_status compute(const void *problem, void *values, int threads, fp4_error *error) {
    const fp4_moe_expected *expected = *(fp4_moe_expected *const *)problem;
    return fp4_moe_layer(&expected->moe, values, expected->hidden, threads, error);
}

static fp4_status envelop(const void *problem, const fp4_envelope *envelope, int threads,
                          fp4_error *error) {
    const fp4_moe_expected *expected = *(fp4_moe_expected *const *)problem;
    return fp4_moe_envelope(&expected->moe, expected->hidden, envelope, &expected->leeway, threads,
                            error);
}

static fp4_status solve(fp4_moe_expected *made, fp4_error *error) {
    const fp4_moe *moe = &made->moe;
    int64_t hidden = moe->x.rows * moe->top * fp4_moe_width(moe);
    made->hidden = fp4_pool_alloc(&made->memory, hidden, sizeof *made->hidden, error);
    made->leeway.can_flip = fp4_pool_alloc(&made->memory, hidden, 1, error);
    made->leeway.budgets = fp4_pool_alloc(&made->memory, moe->x.rows, sizeof(double), error);
    made->leeway.values =
        fp4_pool_alloc(&made->memory, moe->x.rows * moe->x.cols, sizeof(double), error);
    if (!made->hidden || !made->leeway.can_flip || !made->leeway.values || !made->leeway.budgets)
        return FP4_NO_MEMORY;
    fp4_subject subject = {.problem = (const void *)&made,
                           .problem_bytes = sizeof(fp4_moe_expected *),
                           .rows = moe->x.rows,
                           .cols = moe->x.cols,
                           .type = moe->out_type,
                           .format = moe->down.matrix.format,
                           .compute = compute,
                           .envelop = envelop};
    return fp4_subject_expected(&subject, made->threads, &made->outputs, error);
}

fp4_status fp4_moe_expected_create(const fp4_moe *moe, int threads, fp4_moe_expected **expected,
                                   fp4_error *error) {
    *expected = NULL;
    FP4_TRY(fp4_moe_validate(moe, error));
    fp4_moe_expected *made = malloc(sizeof *made);
    if (!made)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    *made = (fp4_moe_expected){.moe = *moe, .threads = fp4_thread_count(threads)};
    fp4_status status = solve(made, error);
    if (status == FP4_OK)
        *expected = made;
    else
        fp4_moe_expected_destroy(made);
    return status;
}

void fp4_moe_expected_destroy(fp4_moe_expected *expected) {
    if (!expected)
        return;
    fp4_expected_destroy(expected->outputs);
    fp4_pool_free(&expected->memory);
    free(expected);
}

fp4_expected *fp4_moe_expected_outputs(const fp4_moe_expected *expected) {
    return expected->outputs;
}

static int same_value(float a, float b) {
    return a == b || (isnan(a) && isnan(b));
}

/* How far the kernel's value was from the true one at least, if it rounded to `got`. */
static double least_error(fp4_dtype type, double truth, float got) {
    float nearer = fp4_round_and_move(type, got, got > truth ? -1 : 1);
    double distance = fabs(got - truth) - fabs((double)got - nearer) / 2;
    return distance > 0 && isfinite(distance) ? distance : 0;
}

static void hold_to_budget(const fp4_moe_expected *expected, const void *got,
                           fp4_judgement *judgement) {
    const fp4_moe *moe = &expected->moe;
    const void *exact = fp4_expected_values(expected->outputs);
    double spent = 0, budget = 0;
    for (int64_t token = 0; token < moe->x.rows; token++)
        budget += expected->leeway.budgets[token];
    for (int64_t i = 0; i < judgement->outputs; i++) {
        if (fp4_load_bits(moe->out_type, got, i) == fp4_load_bits(moe->out_type, exact, i))
            continue;
        double least =
            least_error(moe->out_type, expected->leeway.values[i], fp4_load(moe->out_type, got, i));
        spent += least * least;
    }
    if (spent <= budget)
        return;
    judgement->verdict = FP4_FAIL;
    (void)snprintf(judgement->reason, sizeof judgement->reason,
                   "%" PRId64 " of %" PRId64 " outputs differ, each within its bound, but their "
                   "RMS error is %.3g times the most that f32 sums and flipped h explain",
                   judgement->inexact, judgement->outputs, sqrt(spent / budget));
}

/* One token of the sample, and the first of its outputs that is unlike the replay. */
typedef struct replayed_token {
    int64_t token, modelled, unlike, col;
    float value;
} replayed_token;

typedef struct replaying {
    const fp4_moe_expected *expected;
    const fp4_moe_replay *replay;
    const void *got;
    replayed_token *tokens;
    uint16_t *hidden; /* a token's for each thread */
    int64_t stride;   /* between the columns that are replayed even if they are exact */
} replaying;

static int differs(const replaying *job, int64_t index) {
    fp4_dtype type = job->expected->moe.out_type;
    return !same_value(fp4_load(type, job->got, index),
                       fp4_load(type, fp4_expected_values(job->expected->outputs), index));
}

/* An h that cannot flip is the same in every honest order, so only the others are replayed. */
static void replay_hidden(const replaying *job, int64_t token, uint16_t *hidden) {
    const fp4_moe_expected *expected = job->expected;
    const fp4_moe_stage stage = {&expected->moe, NULL};
    int64_t width = fp4_moe_width(stage.moe), count = stage.moe->top * width;
    for (int64_t i = token * count; i < (token + 1) * count; i++)
        *hidden++ = expected->leeway.can_flip[i]
                        ? fp4_bf16_round(
                              job->replay->at(job->replay->context, &stage, i / width, i % width))
                        : expected->hidden[i];
}

static void replay_tokens(void *context, int64_t first, int64_t end, int worker) {
    const replaying *job = context;
    const fp4_moe *moe = &job->expected->moe;
    uint16_t *hidden = job->hidden + worker * moe->top * fp4_moe_width(moe);
    for (replayed_token *at = job->tokens + first; at < job->tokens + end; at++) {
        replay_hidden(job, at->token, hidden);
        for (int64_t col = 0, i = at->token * moe->x.cols; col < moe->x.cols; col++, i++) {
            if ((col + at->token) % job->stride != 0 && !differs(job, i))
                continue;
            float value =
                fp4_round_and_move(moe->out_type,
                                   job->replay->at(job->replay->context,
                                                   &(fp4_moe_stage){moe, hidden}, at->token, col),
                                   0);
            at->modelled++;
            if (!same_value(value, fp4_load(moe->out_type, job->got, i)) && at->unlike++ == 0) {
                at->col = col;
                at->value = value;
            }
        }
    }
}

/* Cuts the tokens into `count` runs, and takes from each the one with the most inexact outputs. */
static void choose_tokens(const replaying *job, int64_t count) {
    const fp4_floats *x = &job->expected->moe.x;
    for (int64_t run = 0; run < count; run++) {
        int64_t most = -1;
        for (int64_t token = x->rows * run / count; token < x->rows * (run + 1) / count; token++) {
            int64_t inexact = 0;
            for (int64_t col = 0; col < x->cols; col++)
                inexact += differs(job, token * x->cols + col);
            if (inexact > most)
                job->tokens[run].token = token;
            most = fp4_max(most, inexact);
        }
    }
}

static void conclude(const replaying *job, int64_t count, fp4_judgement *judgement) {
    const fp4_moe *moe = &job->expected->moe;
    const replayed_token *first = NULL;
    int64_t unlike = 0;
    for (const replayed_token *at = job->tokens; at < job->tokens + count; at++) {
        judgement->modelled += at->modelled;
        unlike += at->unlike;
        first = !first && at->unlike ? at : first;
    }
    if (!first)
        judgement->verdict = FP4_MODEL;
    if (!first || job->replay->unconfirmed)
        return;
    judgement->verdict = FP4_FAIL;
    (void)snprintf(
        judgement->reason, sizeof judgement->reason,
        "%" PRId64 " of %" PRId64 " modelled outputs are within the bound but unlike "
        "the replay, which may be what is wrong; first at (%" PRId64 ", %" PRId64
        "): got %.6g, replay %.6g",
        unlike, judgement->modelled, first->token, first->col,
        (double)fp4_load(moe->out_type, job->got, first->token * moe->x.cols + first->col),
        (double)first->value);
}

static fp4_status hold_to_replay(replaying job, fp4_judgement *judgement, fp4_error *error) {
    const fp4_moe *moe = &job.expected->moe;
    int64_t threads = job.expected->threads, hidden = moe->top * fp4_moe_width(moe);
    job.stride = fp4_max(moe->x.cols / LEAST_REPLAYED_COLS, 1) | 1;
    int64_t each = hidden * (moe->x.cols / job.stride + moe->x.cols / 4); /* if 1 h in 8 can flip */
    int64_t count = fp4_min(moe->x.rows, threads * (1 + REPLAYED_MULTIPLIES_PER_THREAD / each));
    fp4_pool pool = {0};
    job.tokens = fp4_pool_alloc(&pool, count, sizeof *job.tokens, error);
    job.hidden = fp4_pool_alloc(&pool, threads * hidden, sizeof *job.hidden, error);
    if (job.tokens && job.hidden) {
        choose_tokens(&job, count);
        fp4_parallel_for(count, 1, (int)threads, replay_tokens, &job);
        conclude(&job, count, judgement);
    }
    fp4_pool_free(&pool);
    return job.tokens && job.hidden ? FP4_OK : FP4_NO_MEMORY;
}

fp4_status fp4_moe_judge(fp4_moe_expected *expected, const void *got, const fp4_moe_replay *replay,
                         fp4_judgement *judgement, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_subject_judge(expected->outputs, got, NULL, judgement, error));
    if (judgement->verdict == FP4_BOUNDED)
        hold_to_budget(expected, got, judgement);
    if (judgement->verdict != FP4_BOUNDED || !replay || !replay->at)
        return FP4_OK;
    return hold_to_replay((replaying){.expected = expected, .replay = replay, .got = got},
                          judgement, error);
}

/* Naming the fault behind a layer's output. Real kernels round more than the definition does, so a
 * replay need not have their bits: it must come within such rounding, and far nearer than the exact
 * layer does. */
#include <inttypes.h>

#include "reference/diagnose/fault.h"
#include "reference/float_mode.h"
#include "reference/moe/expected.h"
#include "reference/moe/inquiry.h"
#include "reference/moe/parts.h"

/* An RMS error of 1.5%. Rounding at every step to bf16 gives under half of that. */
static const double MOST_ROUNDING_ERROR = 0.015 * 0.015;

/* How many weights one fault is replayed on, which take a core about half a second. */
static const double REPLAYED_WEIGHTS = 1e9;

typedef struct search {
    fp4_moe_inquiry inquiry;
    fp4_moe_miss exact, exact_on_first;
    fp4_moe_fault best, rival;
    fp4_moe_miss best_miss;
} search;

typedef struct scene {
    const fp4_moe *moe;
    const void *got, *exact;
    const fp4_interval *allowed;
} scene;

static int is_wrong(const scene *at, int64_t i) {
    float got = fp4_load(at->moe->out_type, at->got, i);
    if (isnan(fp4_load(at->moe->out_type, at->exact, i)))
        return !isnan(got);
    return !(got >= at->allowed[i].low && got <= at->allowed[i].high);
}

/* Any wrong output counts for more than all that merely differ. */
static int64_t wrongness(const scene *at, int64_t token) {
    int64_t cols = at->moe->x.cols, score = 0;
    for (int64_t i = token * cols; i < (token + 1) * cols; i++)
        score += is_wrong(at, i) * (cols + 1) + (fp4_load_bits(at->moe->out_type, at->got, i) !=
                                                 fp4_load_bits(at->moe->out_type, at->exact, i));
    return score;
}

/* Cuts the tokens into runs. Even runs give their most wrong token, and odd ones their first, since
 * a fault must also leave the right tokens right. */
static void choose_witnesses(const scene *at, fp4_moe_inquiry *inquiry) {
    const fp4_moe *moe = at->moe;
    double each = 3.0 * (double)(moe->top * moe->x.cols) * (double)fp4_moe_width(moe);
    int64_t tokens = moe->x.rows, worst = 0, worst_score = -1, worst_run = 0;
    inquiry->count =
        (int)fmin((double)fp4_min(tokens, FP4_MOST_WITNESSES), 2 + REPLAYED_WEIGHTS / each);
    for (int run = 0; run < inquiry->count; run++) {
        int64_t first = tokens * run / inquiry->count, most = -1;
        for (int64_t token = first; token < tokens * (run + 1) / inquiry->count; token++) {
            int64_t score = wrongness(at, token);
            if (score > most && (run % 2 == 0 || token == first))
                inquiry->tokens[run] = token, most = score;
            if (score > worst_score)
                worst = token, worst_score = score, worst_run = run;
        }
    }
    inquiry->tokens[worst_run] = inquiry->tokens[0];
    inquiry->tokens[0] = worst;
}

static int explains(fp4_moe_miss miss, fp4_moe_miss exact, double share) {
    return miss.error <= MOST_ROUNDING_ERROR && miss.error < share * exact.error;
}

/* A wrong rounding adds noise of its own. So on many outputs, removing a quarter of the error is
 * proof enough, whatever else the kernel rounds. */
static double share_for(const fp4_moe_fault *fault, fp4_moe_miss miss) {
    return fault->roundings && miss.outputs >= 512 ? 0.75 : 0.25;
}

/* The earlier fault stays unless the later is clearly better. */
static fp4_status consider(search *state, const fp4_moe_fault *fault, fp4_error *error) {
    fp4_moe_miss miss;
    if (fault->cause == FP4_CAUSE_NONE)
        return FP4_OK;
    FP4_TRY(fp4_moe_weigh(&state->inquiry, fault, 1, state->inquiry.count, &miss, error));
    if (!explains(miss, state->exact, share_for(fault, miss)))
        return FP4_OK;
    if (!state->best.cause || miss.error < 0.75 * state->best_miss.error) {
        state->best = *fault;
        state->best_miss = miss;
        state->rival.cause = FP4_CAUSE_NONE;
    } else if (!state->rival.cause && fault->cause != state->best.cause &&
               miss.error <= 1.25 * state->best_miss.error) {
        state->rival = *fault;
    }
    return FP4_OK;
}

static fp4_status try_catalogue(search *state, fp4_error *error) {
    fp4_moe_fault faults[FP4_MOST_MOE_FAULTS];
    fp4_moe_miss misses[FP4_MOST_MOE_FAULTS];
    int count = fp4_list_moe_faults(state->inquiry.moe, faults);
    FP4_TRY(fp4_moe_weigh(&state->inquiry, faults, count, 1, misses, error));
    for (int i = 0; i < count; i++)
        if (explains(misses[i], state->exact_on_first, 0.5))
            FP4_TRY(consider(state, &faults[i], error));
    return FP4_OK;
}

static fp4_status try_roundings(search *state, fp4_error *error) {
    fp4_moe_fault fault;
    if (state->exact.error > 4 * MOST_ROUNDING_ERROR)
        return FP4_OK;
    FP4_TRY(fp4_moe_fit_roundings(&state->inquiry, &fault, error));
    return consider(state, &fault, error);
}

static void report(const search *state, fp4_diagnosis *diagnosis) {
    const fp4_moe_miss *miss = &state->best_miss;
    if (state->rival.cause) {
        fp4_explain_moe_fault(&state->rival, diagnosis);
        fp4_say(diagnosis->alternative, "%s (%s)", diagnosis->finding,
                fp4_cause_name(state->rival.cause));
    }
    fp4_explain_moe_fault(&state->best, diagnosis);
    fp4_say(diagnosis->evidence,
            "its replay has the bits of %" PRId64 " of %" PRId64 " outputs, and an RMS error of "
            "%.3g%%. The exact layer has those of %" PRId64 ", and %.3g%%.",
            miss->outputs - miss->unequal, miss->outputs, 100 * sqrt(miss->error),
            miss->outputs - state->exact.unequal, 100 * sqrt(state->exact.error));
}

/* What differs from token to token can be fitted to only one of them. That needs many more outputs
 * than unknowns. */
static fp4_status try_one_token(search *state, const fp4_moe_fault *moved_ids, fp4_error *error) {
    const fp4_moe *moe = state->inquiry.moe;
    state->inquiry.count = 1;
    state->exact = state->exact_on_first;
    FP4_TRY(consider(state, moved_ids, error));
    if (state->best.cause || moe->x.cols < 8 * moe->top)
        return FP4_OK;
    double fitted[FP4_MAX_TOP];
    FP4_TRY(fp4_moe_fit_weights(&state->inquiry, fitted, &state->best_miss, error));
    if (!explains(state->best_miss, state->exact, 0.1))
        return FP4_OK;
    int64_t first = *state->inquiry.tokens * moe->top, slot = 0;
    double most = -1;
    for (int64_t i = 0; i < moe->top; i++)
        if (moe->ids[first + i] >= 0 && fabs(fitted[i] - moe->weights[first + i]) > most)
            slot = i, most = fabs(fitted[i] - moe->weights[first + i]);
    state->best.cause = FP4_CAUSE_ROUTING_WEIGHTS;
    state->best.finding = fp4_pool_format(
        state->inquiry.pool, error,
        "the right experts are added with other weights, or tensor scales of down: for token "
        "%" PRId64 ", expert %d has %.3g, not %.3g",
        first / moe->top, (int)moe->ids[first + slot], fitted[slot], moe->weights[first + slot]);
    return state->best.finding ? FP4_OK : FP4_NO_MEMORY;
}

static fp4_status search_faults(search *state, fp4_error *error) {
    fp4_moe_fault fault;
    FP4_TRY(try_catalogue(state, error));
    FP4_TRY(try_roundings(state, error));
    if (state->best.cause)
        return FP4_OK;
    FP4_TRY(fp4_moe_fit_factor(&state->inquiry, &fault, error));
    FP4_TRY(consider(state, &fault, error));
    if (state->best.cause)
        return FP4_OK;
    FP4_TRY(fp4_moe_fit_ids(&state->inquiry, &fault, error));
    FP4_TRY(consider(state, &fault, error));
    return state->best.cause ? FP4_OK : try_one_token(state, &fault, error);
}

/* Where the wrong outputs lie. */
typedef struct pattern {
    int64_t outputs, tokens, first_token, last_token, first_col, last_col;
    uint32_t bits;    /* of the first */
    int is_one_value; /* whether they all have those */
} pattern;

static pattern find_pattern(const scene *at) {
    int64_t cols = at->moe->x.cols;
    pattern found = {.last_token = -1, .first_col = cols, .is_one_value = 1};
    for (int64_t i = 0; i < at->moe->x.rows * cols; i++) {
        if (!is_wrong(at, i))
            continue;
        uint32_t bits = fp4_load_bits(at->moe->out_type, at->got, i);
        if (found.outputs++ == 0)
            found.first_token = i / cols, found.bits = bits;
        found.tokens += found.last_token != i / cols;
        found.last_token = i / cols;
        found.first_col = fp4_min(found.first_col, i % cols);
        found.last_col = fp4_max(found.last_col, i % cols);
        found.is_one_value &= bits == found.bits;
    }
    return found;
}

/* An expert that the wrong tokens have and no others, if they are several and not all. Or -1. */
static int32_t common_expert(const scene *at, const pattern *where) {
    const fp4_moe *moe = at->moe;
    for (int64_t slot = 0; where->tokens > 1 && where->tokens < moe->x.rows && slot < moe->top;
         slot++) {
        int32_t expert = moe->ids[where->first_token * moe->top + slot];
        int64_t sharing = 0, users = 0;
        for (int64_t pair = 0, counted = -1; pair < moe->x.rows * moe->top; pair++) {
            if (moe->ids[pair] != expert || pair / moe->top == counted)
                continue;
            counted = pair / moe->top;
            users++;
            sharing += wrongness(at, counted) > moe->x.cols;
        }
        if (expert >= 0 && sharing == where->tokens && users == sharing)
            return expert;
    }
    return -1;
}

static void describe_pattern(const scene *at, const fp4_judgement *judgement,
                             fp4_diagnosis *diagnosis) {
    enum { LEAST_RUN = 8 };
    pattern where = find_pattern(at);
    int is_unwritten =
        where.is_one_value && where.outputs >= LEAST_RUN * where.tokens && where.tokens;
    fp4_conclude(diagnosis, is_unwritten ? FP4_CAUSE_UNWRITTEN : FP4_CAUSE_UNKNOWN);
    fp4_say(diagnosis->evidence, "%s.", judgement->reason);
    if (where.outputs == 0)
        return;
    fp4_say(diagnosis->finding,
            "the wrong outputs lie in %" PRId64 " of the tokens from %" PRId64 " to %" PRId64
            ", and in the columns from %" PRId64 " to %" PRId64 ".",
            where.tokens, where.first_token, where.last_token, where.first_col, where.last_col);
    int32_t expert = common_expert(at, &where);
    if (expert >= 0)
        fp4_say(diagnosis->finding, "%s All those tokens have expert %d.", diagnosis->finding,
                (int)expert);
    if (is_unwritten)
        fp4_say(diagnosis->evidence, "all %" PRId64 " hold %g, and the others are right.",
                where.outputs, fp4_dtype_value(at->moe->out_type, where.bits));
}

/* Within the envelope only a rounding can hide, and then it must predict the bits. */
static fp4_status look_behind_the_flips(search *state, fp4_error *error) {
    enum { LEAST_UNEQUAL = 32 };
    if (state->exact.unequal < LEAST_UNEQUAL || 10 * state->exact.unequal < state->exact.outputs)
        return FP4_OK;
    FP4_TRY(try_roundings(state, error));
    if (3 * state->best_miss.unequal > state->exact.unequal)
        state->best.cause = FP4_CAUSE_NONE;
    return FP4_OK;
}

static fp4_status investigate(search *state, const scene *at, const fp4_judgement *judgement,
                              fp4_diagnosis *diagnosis, fp4_error *error) {
    fp4_moe_inquiry *inquiry = &state->inquiry;
    const fp4_moe_fault none = {0};
    choose_witnesses(at, inquiry);
    FP4_TRY(fp4_moe_weigh(inquiry, &none, 1, inquiry->count, &state->exact, error));
    FP4_TRY(fp4_moe_weigh(inquiry, &none, 1, 1, &state->exact_on_first, error));
    FP4_TRY((judgement->verdict == FP4_FAIL ? search_faults : look_behind_the_flips)(state, error));
    if (state->best.cause) {
        report(state, diagnosis);
    } else if (judgement->verdict == FP4_FAIL) {
        describe_pattern(at, judgement, diagnosis);
    } else {
        fp4_conclude(diagnosis, FP4_CAUSE_SUMMATION_ORDER);
        fp4_say(diagnosis->finding,
                "%" PRId64 " of %" PRId64 " outputs differ, by no more than f32 sums explain, with "
                "the h that they round the other way.",
                judgement->inexact, judgement->outputs);
    }
    return FP4_OK;
}

fp4_status fp4_diagnose_moe(fp4_moe_expected *expected, const void *got, fp4_diagnosis *diagnosis,
                            fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    *diagnosis = (fp4_diagnosis){.cause = FP4_CAUSE_NONE};
    fp4_judgement judgement;
    FP4_TRY(fp4_moe_judge(expected, got, NULL, &judgement, error));
    if (judgement.verdict == FP4_EXACT)
        return FP4_OK;
    scene at = {&expected->moe, got, fp4_expected_values(expected->outputs), NULL};
    FP4_TRY(fp4_expected_envelope(expected->outputs, &at.allowed, error));
    fp4_pool pool = {0};
    search state = {.inquiry = {at.moe, got, expected->threads, .pool = &pool}};
    fp4_status status = investigate(&state, &at, &judgement, diagnosis, error);
    fp4_pool_free(&pool);
    return status;
}

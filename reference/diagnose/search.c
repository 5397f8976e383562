/* The search for a product's fault: each is tried on a few outputs, those that fit on more, and the
 * best on all. The listed faults come first, and then those that are fitted to the output. */
#include <inttypes.h>

#include "reference/diagnose/replay.h"
#include "support/sizes.h"

enum { WITNESSES = 16, MOST_CANDIDATES = 16 };

/* In multiplies. */
#define RANKING_BUDGET (INT64_C(1) << 24)
#define PROOF_BUDGET (INT64_C(1) << 31)

typedef struct candidate {
    fp4_fault fault;
    fp4_tally tally;
} candidate;

typedef struct search {
    const fp4_scene *scene;
    int64_t witnesses[WITNESSES];
    int witness_count;
    int operands; /* for the faults being listed */
    candidate candidates[MOST_CANDIDATES];
    int count;
    int64_t tried;
    fp4_status status;
    fp4_error *error;
} search;

/* Of the outputs replayed, so that a fault which leaves some open can be ranked too. */
static int fits_better(const fp4_tally *a, const fp4_tally *b) {
    int64_t left = a->equal * b->replayed;
    int64_t right = b->equal * a->replayed;
    return left != right ? left > right : a->backed > b->backed;
}

/* Keeps the list in order of fit, and among equals in the order of arrival. */
static void enlist(search *job, candidate added) {
    int place = job->count;
    for (; place > 0 && fits_better(&added.tally, &job->candidates[place - 1].tally); place--)
        if (place < MOST_CANDIDATES)
            job->candidates[place] = job->candidates[place - 1];
    if (place < MOST_CANDIDATES)
        job->candidates[place] = added;
    job->count += job->count < MOST_CANDIDATES;
}

static void count_trial(search *job) {
    const fp4_dense_case *given = job->scene->given;
    if (given->on_progress)
        given->on_progress(given->context, ++job->tried);
}

static fp4_status replay_all(search *job, candidate *tried, int64_t budget) {
    count_trial(job);
    return fp4_replay_all(job->scene, &tried->fault, budget, &tried->tally, job->error);
}

static void screen(void *context, fp4_fault fault) {
    search *job = context;
    candidate tried = {fault, {0}};
    tried.fault.operands |= job->operands;
    count_trial(job);
    if (job->status == FP4_OK)
        job->status = fp4_replay_some(job->scene, &tried.fault, job->witnesses, job->witness_count,
                                      &tried.tally, job->error);
    if (!tried.tally.outside && tried.tally.backed > 0 &&
        2 * tried.tally.backed >= tried.tally.replayed)
        enlist(job, tried);
}

/* A fault in several operands is one that could be in each. */
static void screen_operands(search *job, int operands) {
    fp4_suspect common = job->scene->suspects[__builtin_ctz((unsigned)operands)];
    for (int i = 0; i < job->scene->operands; i++) {
        const fp4_suspect *suspect = &job->scene->suspects[i];
        if (operands & 1 << i && !suspect->floats.values)
            common.floats.values = NULL;
        if (operands & 1 << i && !suspect->shuffled[FP4_AITER_WEIGHT][0])
            common.shuffled[FP4_AITER_WEIGHT][0] = NULL;
        /* So that the layouts count as padded, and the rows as odd, if they do in any. */
        if (operands & 1 << i && suspect->matrix.rows % 256 != 0)
            common.matrix.rows = common.matrix.rows % 2 || suspect->matrix.rows % 2 ? 1 : 2;
    }
    job->operands = operands;
    fp4_list_value_faults(&common, screen, job);
    fp4_list_byte_faults(&common, screen, job);
}

static fp4_status screen_listed(search *job) {
    for (const int *operands = fp4_scene_operand_sets(job->scene); *operands; operands++)
        screen_operands(job, *operands);
    job->operands = 0;
    FP4_TRY(
        fp4_list_k_ranges(job->scene, job->witnesses, job->witness_count, screen, job, job->error));
    fp4_list_product_faults(job->scene->dense, screen, job);
    return job->status;
}

/* A correct kernel's own rounding can side with a fault now and then, and padding that may hold
 * anything excuses much, so in those cases a few outputs are not enough. */
static int convicts(const fp4_scene *scene, const candidate *tried) {
    enum { PLENTY = 24 };
    const fp4_tally *tally = &tried->tally;
    int is_open = tried->fault.padding == FP4_ANY_PADDING;
    return !tally->outside && tally->backed >= (scene->wrong && !is_open ? 1 : PLENTY) &&
           5 * tally->backed >= 4 * tally->changed;
}

static fp4_status rank(search *job) {
    search screened = *job;
    job->count = 0;
    for (candidate *tried = screened.candidates; tried < screened.candidates + screened.count;
         tried++) {
        FP4_TRY(replay_all(job, tried, RANKING_BUDGET));
        if (!tried->tally.outside)
            enlist(job, *tried);
    }
    return FP4_OK;
}

/* Causes that often give the same outputs on any data, and send the reader to the same code. */
static int family_of(fp4_cause cause) {
    switch (cause) {
    case FP4_CAUSE_TIE_RULE:
    case FP4_CAUSE_CODE_RULE:
    case FP4_CAUSE_SCALE_DECODE:
    case FP4_CAUSE_GLOBAL_SCALE:
    case FP4_CAUSE_NARROW_WEIGHTS:
    case FP4_CAUSE_NARROW_PARTIALS:
        return FP4_CAUSE_SCALE_RULE;
    case FP4_CAUSE_NIBBLE_ORDER:
    case FP4_CAUSE_WEIGHT_LAYOUT:
    case FP4_CAUSE_ROW_STRIDE:
        return FP4_CAUSE_SCALE_LAYOUT;
    default:
        return (int)cause;
    }
}

static fp4_diagnosis explained(const search *job, int index) {
    fp4_diagnosis diagnosis = {0};
    fp4_explain_fault(&job->candidates[index].fault, job->scene->suspects[1].matrix.format,
                      &diagnosis);
    return diagnosis;
}

/* The first later candidate that reads differently and may fit as well, or 0. */
static int find_rival(const search *job, int named, int of_other_family) {
    fp4_cause cause = explained(job, named).cause;
    const candidate *first = &job->candidates[named];
    for (int i = named + 1;
         i < job->count && !fits_better(&first->tally, &job->candidates[i].tally); i++) {
        fp4_cause other = explained(job, i).cause;
        /* A scale rule fits beside a rule for the codes only by giving the right scales. */
        int is_same =
            other == cause || (other == FP4_CAUSE_SCALE_RULE &&
                               (cause == FP4_CAUSE_TIE_RULE || cause == FP4_CAUSE_CODE_RULE));
        if (of_other_family
                ? family_of(other) != family_of(cause)
                : !is_same || job->candidates[i].fault.operands != first->fault.operands)
            return i;
    }
    return 0;
}

static fp4_status find_alternative(search *job, int named, const fp4_tally *proof,
                                   fp4_diagnosis *diagnosis) {
    for (int unrelated = job->scene->wrong > 0; unrelated >= 0; unrelated--) {
        int rival = find_rival(job, named, unrelated);
        if (!rival)
            continue;
        candidate tried = job->candidates[rival];
        FP4_TRY(replay_all(job, &tried, PROOF_BUDGET));
        if (!convicts(job->scene, &tried) || fits_better(proof, &tried.tally))
            continue;
        fp4_say(diagnosis->alternative, "%s", explained(job, rival).finding);
        if (unrelated)
            fp4_conclude(diagnosis, FP4_CAUSE_AMBIGUOUS);
        break;
    }
    return FP4_OK;
}

/* Names the best of the screened candidates that holds on all outputs. */
static fp4_status prove(search *job, fp4_diagnosis *diagnosis) {
    const fp4_scene *scene = job->scene;
    FP4_TRY(job->status);
    FP4_TRY(rank(job));
    for (int i = 0; i < job->count; i++) {
        candidate tried = job->candidates[i];
        FP4_TRY(replay_all(job, &tried, PROOF_BUDGET));
        if (!convicts(scene, &tried))
            continue;
        *diagnosis = explained(job, i);
        fp4_say(diagnosis->evidence,
                "%sreplayed on %" PRId64 " of %" PRId64 " outputs, this gives the bits of %" PRId64
                "%s. It changes %" PRId64 " of them.",
                tried.fault.table ? "fitted, and then " : "", tried.tally.replayed,
                scene->m * scene->n, tried.tally.equal,
                tried.tally.equal < tried.tally.replayed ? ", and the rest up to summation order"
                                                         : "",
                tried.tally.changed);
        return find_alternative(job, i, &tried.tally, diagnosis);
    }
    job->count = 0;
    return FP4_OK;
}

fp4_status fp4_search_faults(const fp4_scene *scene, fp4_diagnosis *diagnosis, fp4_error *error) {
    static const fp4_fitter fitters[] = {fp4_fit_lines, fp4_fit_tables};
    search job = {.scene = scene, .error = error};
    job.witness_count = fp4_scene_witnesses(scene, WITNESSES, job.witnesses);
    FP4_TRY(screen_listed(&job));
    fp4_status status = prove(&job, diagnosis);
    fp4_pool pool = {0};
    for (int i = 0; i < FP4_COUNT(fitters) && status == FP4_OK && scene->wrong && job.count == 0;
         i++) {
        status = fitters[i](scene, &pool, screen, &job, error);
        status = status == FP4_OK ? prove(&job, diagnosis) : status;
    }
    fp4_pool_free(&pool);
    return status;
}

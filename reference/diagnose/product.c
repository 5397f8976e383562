/* Diagnosing a product: every fault is tried on a few outputs, those that fit on more, and the best
 * on all. */
#include <inttypes.h>
#include <stdlib.h>

#include "reference/diagnose/replay.h"
#include "reference/gemm.h"
#include "reference/parallel.h"
#include "reference/rounding.h"
#include "reference/sizes.h"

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
    fp4_status status;
    fp4_error *error;
} search;

/* Outputs that are surely wrong if there are any, and else those that differ; evenly spread. */
static void choose_witnesses(search *job) {
    const fp4_scene *scene = job->scene;
    int64_t total = scene->wrong ? scene->wrong : scene->differing;
    int64_t wanted = fp4_min(total, WITNESSES);
    for (int64_t i = 0, seen = 0; job->witness_count < wanted; i++)
        if ((scene->wrong ? fp4_scene_is_wrong(scene, i) : fp4_scene_differs(scene, i)) &&
            seen++ == job->witness_count * (total - 1) / fp4_max(wanted - 1, 1))
            job->witnesses[job->witness_count++] = i;
}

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

static void screen(void *context, fp4_fault fault) {
    search *job = context;
    candidate tried = {fault, {0}};
    tried.fault.operands |= job->operands;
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
        if (operands & 1 << i && suspect->matrix.rows % 256 != 0)
            common.matrix.rows = 1; /* so that the layouts count as padded */
    }
    job->operands = operands;
    fp4_list_value_faults(&common, screen, job);
    fp4_list_byte_faults(&common, screen, job);
}

static fp4_status screen_all(search *job) {
    static const int plain[] = {1, 2, 3, 0};
    static const int gated[] = {1, 6, 7, 2, 4, 0};
    for (const int *operands = job->scene->product->gated ? gated : plain; *operands; operands++)
        screen_operands(job, *operands);
    job->operands = 0;
    FP4_TRY(
        fp4_list_k_ranges(job->scene, job->witnesses, job->witness_count, screen, job, job->error));
    fp4_list_product_faults(job->scene->product, screen, job);
    return job->status;
}

/* A correct kernel's own rounding can side with a fault now and then, and padding that may hold
 * anything excuses much, so in those cases a few outputs are not enough. */
static int convicts(const fp4_scene *scene, const candidate *tried) {
    enum { PLENTY = 24 };
    const fp4_tally *tally = &tried->tally;
    int is_open = tried->fault.number == FP4_ANY_PADDING &&
                  tried->fault.kind >= FP4_READ_AS_SHUFFLED &&
                  tried->fault.kind <= FP4_UNPADDED_STRIDE;
    return !tally->outside && tally->backed >= (scene->wrong && !is_open ? 1 : PLENTY) &&
           5 * tally->backed >= 4 * tally->changed;
}

static fp4_status rank(search *job) {
    search screened = *job;
    job->count = 0;
    for (candidate *tried = screened.candidates; tried < screened.candidates + screened.count;
         tried++) {
        FP4_TRY(
            fp4_replay_all(job->scene, &tried->fault, RANKING_BUDGET, &tried->tally, job->error));
        if (!tried->tally.outside)
            enlist(job, *tried);
    }
    return FP4_OK;
}

/* The first later candidate that reads differently and fits as well. */
static fp4_status find_alternative(search *job, int named, const fp4_tally *proof,
                                   fp4_diagnosis *diagnosis) {
    const fp4_tally *ranked = &job->candidates[named].tally;
    for (int i = named + 1; i < job->count && !fits_better(ranked, &job->candidates[i].tally);
         i++) {
        candidate tried = job->candidates[i];
        fp4_diagnosis other;
        fp4_explain_fault(&tried.fault, &other);
        /* A scale rule fits beside a tie rule only by giving the right scales. */
        int is_same = other.cause == diagnosis->cause || (other.cause == FP4_CAUSE_SCALE_RULE &&
                                                          diagnosis->cause == FP4_CAUSE_TIE_RULE);
        if (is_same && tried.fault.operands == job->candidates[named].fault.operands)
            continue;
        FP4_TRY(fp4_replay_all(job->scene, &tried.fault, PROOF_BUDGET, &tried.tally, job->error));
        if (convicts(job->scene, &tried) && !fits_better(proof, &tried.tally))
            fp4_say(diagnosis->alternative, "%s", other.finding);
        break;
    }
    return FP4_OK;
}

static fp4_status name_fault(search *job, fp4_diagnosis *diagnosis) {
    const fp4_scene *scene = job->scene;
    choose_witnesses(job);
    FP4_TRY(screen_all(job));
    FP4_TRY(rank(job));
    for (int i = 0; i < job->count; i++) {
        candidate tried = job->candidates[i];
        FP4_TRY(fp4_replay_all(scene, &tried.fault, PROOF_BUDGET, &tried.tally, job->error));
        if (!convicts(scene, &tried))
            continue;
        fp4_explain_fault(&tried.fault, diagnosis);
        fp4_say(diagnosis->evidence,
                "replayed on %" PRId64 " of %" PRId64 " outputs, this gives the bits of %" PRId64
                "%s. It changes %" PRId64 " of them.",
                tried.tally.replayed, scene->m * scene->n, tried.tally.equal,
                tried.tally.equal < tried.tally.replayed ? ", and the rest up to summation order"
                                                         : "",
                tried.tally.changed);
        return find_alternative(job, i, &tried.tally, diagnosis);
    }
    return FP4_OK;
}

/* Many faults can turn everything into 0 or NaN, so such an output tells none of them apart. */
static int is_blank(const fp4_scene *scene) {
    fp4_dtype type = scene->product->out_type;
    for (int64_t i = 1; i < scene->m * scene->n; i++)
        if (fp4_load_bits(type, scene->got, i) != fp4_load_bits(type, scene->got, 0))
            return 0;
    float value = fp4_scene_got(scene, 0);
    return scene->m * scene->n > 1 && (value == 0 || value != value);
}

/* Scales that come wholly from padding blank the same edge of C as a grid that is too small. */
static void prefer_unwritten(const fp4_scene *scene, fp4_diagnosis *diagnosis) {
    fp4_diagnosis simpler = {0};
    fp4_explain_pattern(scene, &simpler);
    fp4_say(simpler.alternative, "%s", diagnosis->finding);
    if (simpler.cause == FP4_CAUSE_UNWRITTEN)
        *diagnosis = simpler;
}

static fp4_status investigate(fp4_scene *scene, const fp4_product_case *given,
                              fp4_diagnosis *diagnosis, fp4_error *error) {
    const fp4_product *product = scene->product;
    for (int i = 0; i < scene->operands; i++)
        FP4_TRY(fp4_suspect_open(&scene->suspects[i], i ? &product->b[i - 1] : &product->a,
                                 &given->floats[i], given->recipe, error));
    search job = {.scene = scene, .error = error};
    if (!is_blank(scene))
        FP4_TRY(name_fault(&job, diagnosis));
    if (diagnosis->cause == FP4_CAUSE_SCALE_LAYOUT && scene->wrong)
        prefer_unwritten(scene, diagnosis);
    if (diagnosis->cause != FP4_CAUSE_NONE)
        return FP4_OK;
    if (scene->wrong) {
        fp4_explain_pattern(scene, diagnosis);
        return FP4_OK;
    }
    fp4_conclude(diagnosis, FP4_CAUSE_SUMMATION_ORDER);
    fp4_say(diagnosis->finding,
            "no fault was found: every output is within the bound for f32 sums.");
    fp4_say(diagnosis->evidence,
            "%" PRId64 " of %" PRId64
            " outputs differ from the exact ones, and no known fault predicts them.",
            scene->differing, scene->m * scene->n);
    return FP4_OK;
}

static fp4_status set_scene(fp4_scene *scene, void *exact, fp4_interval *bounds, fp4_error *error) {
    if (!exact || !bounds)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the exact outputs");
    scene->exact = exact;
    scene->bounds = bounds;
    FP4_TRY(fp4_gemm(scene->product, exact, scene->threads, error));
    for (int64_t i = 0; i < scene->m * scene->n; i++)
        scene->differing += fp4_scene_differs(scene, i);
    if (scene->differing)
        FP4_TRY(fp4_gemm_bounds(scene->product, bounds, scene->threads, error));
    for (int64_t i = 0; scene->differing && i < scene->m * scene->n; i++)
        scene->wrong += fp4_scene_is_wrong(scene, i);
    return FP4_OK;
}

fp4_status fp4_diagnose_product(const fp4_product_case *given, int threads,
                                fp4_diagnosis *diagnosis, fp4_error *error) {
    const fp4_product *product = &given->product;
    FP4_TRY(fp4_product_validate(product, error));
    fp4_scene scene = {.product = product,
                       .operands = product->gated ? 3 : 2,
                       .m = product->a.rows,
                       .n = product->b[0].rows,
                       .k = product->a.cols,
                       .got = given->got,
                       .threads = fp4_thread_count(threads)};
    if (scene.m == 0 || scene.n == 0 || scene.k == 0)
        return fp4_fail(error, FP4_INVALID, "an empty product cannot be diagnosed");
    *diagnosis = (fp4_diagnosis){.finding = "every output is the exact one."};
    void *exact = calloc((size_t)(scene.m * scene.n), (size_t)fp4_dtype_size(product->out_type));
    fp4_interval *bounds = calloc((size_t)(scene.m * scene.n), sizeof *bounds);
    fp4_status status = set_scene(&scene, exact, bounds, error);
    if (status == FP4_OK && scene.differing)
        status = investigate(&scene, given, diagnosis, error);
    for (int i = 0; i < scene.operands; i++)
        fp4_suspect_close(&scene.suspects[i]);
    free(exact);
    free(bounds);
    return status;
}

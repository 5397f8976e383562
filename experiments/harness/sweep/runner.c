#include "experiments/harness/sweep/runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/harness/check/failure.h"
#include "experiments/harness/check/inquiry.h"
#include "experiments/harness/check/invariance.h"
#include "experiments/harness/data/save.h"
#include "experiments/harness/timing/bench.h"

/* After so many calls a sweep starts no more probes, since an interpreter's calls are slow. */
enum { MOST_PROBING_CALLS = 500 };

/* What is found out about an entry once, for all of its rows. */
typedef struct dossier {
    unsigned confirmed;       /* a bit for each fp4_data that it passed unasked */
    fp4_discovery *discovery; /* these two are NULL until they are needed */
    fp4_probe *probe;
} dossier;

/* One kind of data: its cases, and the memory for checking on the first. */
typedef struct dataset {
    fp4_data kind;
    int ready; /* how many cases */
    fp4_case cases[FP4_TIMED_CASES];
    fp4_checker checker;
    fp4_known_failures failures;
} dataset;

struct fp4_runner {
    const fp4_stage *stage;
    dataset current, narrow, wide;
    dataset *failed; /* holds the output of the check that has just failed, or NULL */
    fp4_bench benches[FP4_PROTOCOL_COUNT];
    int queued;
    fp4_job jobs[FP4_BATCH_JOBS];
    fp4_pool memory;
    dossier dossiers[]; /* one for each entry */
};

static void free_dataset(dataset *from) {
    fp4_checker_free(&from->checker);
    for (int i = 0; i < FP4_TIMED_CASES; i++)
        fp4_case_free(&from->cases[i]);
    from->ready = 0;
    from->failures = (fp4_known_failures){0};
}

static fp4_status make_cases(const fp4_stage *stage, dataset *from, int count, fp4_error *error) {
    for (; from->ready < count; from->ready++) {
        fp4_case *test = &from->cases[from->ready];
        fp4_case_free(test);
        FP4_TRY(fp4_inputs_create(&stage->instance, &test->inputs, error));
        uint64_t seed = stage->sweep->request.seed;
        FP4_TRY(from->kind == FP4_DATA_OWN
                    ? fp4_testbench_of(stage->own->problem)
                          ->fill(&test->inputs, stage->own, (fp4_draw){seed, from->ready}, error)
                    : fp4_generate(&test->inputs, from->kind, seed, from->ready, error));
        fp4_inputs_simplify(&test->inputs, &stage->sweep->request.abilities);
        FP4_TRY(fp4_case_complete(test, error));
    }
    return FP4_OK;
}

static fp4_status check(fp4_runner *runner, dataset *on, fp4_job *job, fp4_error *error) {
    const fp4_stage *stage = runner->stage;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(make_cases(stage, on, 1, error));
    if (!on->checker.output) {
        fp4_checker_free(&on->checker);
        FP4_TRY(fp4_checker_create(&on->checker, &stage->target->arena, on->cases, error));
    }
    fp4_status status = fp4_check(&on->checker, job, error);
    runner->failed = status != FP4_OK && on->checker.has_output ? on : NULL;
    return status;
}

static dossier *dossier_of(fp4_runner *runner, const fp4_job *job) {
    const fp4_stage *stage = runner->stage;
    return &runner->dossiers[(job->outcome.number - stage->first_row) % stage->count];
}

static fp4_status probe(fp4_runner *runner, dataset *on, fp4_job *job, fp4_error *error) {
    fp4_sweep *sweep = runner->stage->sweep;
    dossier *known = dossier_of(runner, job);
    if (known->probe || sweep->probing_calls >= MOST_PROBING_CALLS || !fp4_can_probe(&on->checker))
        return FP4_OK;
    known->probe = fp4_pool_alloc(&runner->memory, 1, sizeof *known->probe, error);
    if (!known->probe)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_probe_kernel(on->cases, &runner->stage->target->arena, job, known->probe, error));
    sweep->probing_calls += known->probe->calls;
    return FP4_OK;
}

/* A row may fail with a right output, as for a touched guard. That gets no diagnosis, and
 * `unknown` adds nothing to a cause that the runs have shown. */
static fp4_status diagnose(fp4_runner *runner, dataset *on, fp4_job *job, fp4_error *error) {
    fp4_diagnosis diagnosis;
    fp4_job_enter(job, FP4_PHASE_JUDGE);
    if (fp4_diagnose_failure(&on->failures, on->cases, on->checker.output, &diagnosis, NULL) !=
            FP4_OK ||
        diagnosis.cause <= FP4_CAUSE_SUMMATION_ORDER ||
        (diagnosis.cause == FP4_CAUSE_UNKNOWN && on->checker.is_explained))
        return FP4_OK;
    const fp4_probe *found = NULL;
    if (diagnosis.cause == FP4_CAUSE_UNKNOWN && !job->outcome.trial) {
        FP4_TRY(probe(runner, on, job, error));
        found = dossier_of(runner, job)->probe;
    }
    int count = found && found->count ? found->count : 1;
    const fp4_diagnosis *faults = found && found->count ? found->faults : &diagnosis;
    fp4_line names = {"cause:"};
    for (int i = 0; i < count; i++) {
        names = fp4_linef("%s%s %s", names.text, i ? "," : "", fp4_cause_name(faults[i].cause));
        if (i < FP4_OUTCOME_FAULTS)
            job->outcome.faults[i] = faults[i];
    }
    fp4_row_add_note(&job->outcome.row, names.text);
    return FP4_OK;
}

static fp4_status save_case(const fp4_request *request, const dataset *on, const char *folder,
                            fp4_error *error) {
    fp4_input_files read = {0};
    fp4_status status = fp4_request_list_inputs(request, &read, error);
    if (status == FP4_OK)
        status = fp4_inputs_save(&on->cases->inputs, on->checker.output, folder, read.names, error);
    fp4_pool_free(&read.memory);
    return status;
}

static fp4_status examine_failure(fp4_runner *runner, fp4_job *job, fp4_error *error) {
    fp4_sweep *sweep = runner->stage->sweep;
    dataset *on = runner->failed;
    runner->failed = NULL;
    if (on && !sweep->request.omits_diagnoses)
        FP4_TRY(fp4_about("probing its weights", diagnose(runner, on, job, error), error));
    if (!on || !*sweep->request.failures_to || sweep->saved_failures == FP4_MAX_SAVED_FAILURES)
        return FP4_OK;
    FP4_TRY(save_case(&sweep->request, on, fp4_failure_folder(&sweep->request, &job->outcome).text,
                      error));
    sweep->saved_failures++;
    job->outcome.is_saved = 1;
    return FP4_OK;
}

/* The bound lets sums pass that were narrowed to 16 bits. Narrow data does not. A search checks
 * its winner on that anyway. */
static fp4_status confirm_bounded(fp4_runner *runner, const fp4_job *job, fp4_error *error) {
    unsigned *passed = &dossier_of(runner, job)->confirmed;
    if (job->outcome.row.verdict != FP4_BOUNDED || *passed & 1U << FP4_DATA_NARROW ||
        job->outcome.trial || runner->current.kind == FP4_DATA_NARROW)
        return FP4_OK;
    fp4_job again = *job;
    FP4_TRY(fp4_about("within the bound, but wrong on narrow data",
                      check(runner, &runner->narrow, &again, error), error));
    *passed |= 1U << FP4_DATA_NARROW;
    return FP4_OK;
}

/* The order of summation shows on wide data, so a check that has no row of it makes one unasked. */
static fp4_status confirm_invariant(fp4_runner *runner, fp4_job *job, fp4_error *error) {
    unsigned *passed = &dossier_of(runner, job)->confirmed;
    if (!fp4_claims_invariance(&job->plan))
        return FP4_OK;
    if (runner->current.kind == FP4_DATA_WIDE)
        return fp4_check_invariance(&runner->current.checker, job, error);
    if (runner->stage->sweep->request.data & 1U << FP4_DATA_WIDE || job->outcome.trial ||
        *passed & 1U << FP4_DATA_WIDE)
        return FP4_OK;
    fp4_job again = *job;
    FP4_TRY(fp4_about("on wide data", check(runner, &runner->wide, &again, error), error));
    FP4_TRY(fp4_about("on wide data", fp4_check_invariance(&runner->wide.checker, &again, error),
                      error));
    memcpy(job->outcome.row.note, again.outcome.row.note, sizeof again.outcome.row.note);
    *passed |= 1U << FP4_DATA_WIDE;
    return FP4_OK;
}

/* The order is sought on wide data, where f32 rounds the most. */
static fp4_status explain_bounded(fp4_runner *runner, fp4_job *job, fp4_error *error) {
    const fp4_checker *checker = &runner->current.checker;
    dossier *known = dossier_of(runner, job);
    if (job->outcome.row.verdict != FP4_BOUNDED || job->outcome.trial ||
        !fp4_can_seek_order(checker, job))
        return FP4_OK;
    FP4_TRY(confirm_bounded(runner, job, error));
    if (!known->discovery) {
        dataset *wide = runner->current.kind == FP4_DATA_WIDE ? &runner->current : &runner->wide;
        fp4_job_enter(job, FP4_PHASE_INPUTS);
        FP4_TRY(make_cases(runner->stage, wide, 1, error));
        known->discovery = fp4_pool_alloc(&runner->memory, 1, sizeof *known->discovery, error);
        if (!known->discovery)
            return FP4_NO_MEMORY;
        FP4_TRY(fp4_seek_order(wide->cases, checker->sets.arena, job, known->discovery, error));
    }
    return fp4_hold_to_order(checker, known->discovery, &job->outcome.row, error);
}

/* `status` says how the job has gone so far, with the reason in `error`. */
static fp4_status report(fp4_runner *runner, fp4_job *job, fp4_status status, fp4_error *error) {
    const fp4_observer *observer = runner->stage->observer;
    int keeps_time = status == FP4_OK && job->is_submission;
    if (status == FP4_OK)
        status = confirm_bounded(runner, job, error);
    if (status == FP4_UNSUPPORTED && job->is_function)
        fp4_row_reject(&job->outcome.row, FP4_SKIPPED, error->text);
    else if (status != FP4_OK)
        (keeps_time ? fp4_row_mark : fp4_row_reject)(&job->outcome.row, FP4_FAIL, error->text);
    fp4_error cause;
    fp4_status saving = examine_failure(runner, job, &cause);
    fp4_job_enter(job, FP4_PHASE_IDLE);
    fp4_event event = {.kind = FP4_EVENT_ROW, .outcome = job->outcome};
    FP4_TRY(observer->notify(observer->context, &event, error));
    if (saving != FP4_OK)
        return fp4_fail(error, saving, "%s", cause.text);
    if (status != FP4_DEVICE_ERROR)
        return FP4_OK;
    return fp4_fail(error, status, "%s left the device unusable: %s", job->outcome.row.variant,
                    job->outcome.row.note);
}

static fp4_status report_fault(fp4_runner *runner, fp4_job *job, fp4_error *error) {
    return report(runner, job, fp4_fail(error, FP4_DEVICE_ERROR, "%s", job->outcome.row.note),
                  error);
}

static int can_run(const fp4_job *job) {
    return job->outcome.row.verdict < FP4_FAIL;
}

static fp4_status check_job(fp4_runner *runner, fp4_job *job, fp4_error *error) {
    const char *folder = runner->stage->sweep->request.save_to;
    dataset *on = &runner->current;
    fp4_status status = can_run(job) ? check(runner, on, job, error) : FP4_OK;
    if (status == FP4_OK && can_run(job))
        status = confirm_invariant(runner, job, error);
    if (status == FP4_OK)
        status = explain_bounded(runner, job, error);
    FP4_TRY(report(runner, job, status, error));
    if (!*folder || !on->checker.has_output)
        return FP4_OK;
    return save_case(&runner->stage->sweep->request, on, folder, error);
}

static fp4_status prepare_bench(fp4_runner *runner, fp4_protocol protocol, const fp4_job *job,
                                fp4_error *error) {
    fp4_target *target = runner->stage->target;
    fp4_bench *bench = &runner->benches[protocol];
    const fp4_descriptor *problem = fp4_descriptor_of(runner->stage->instance.task.problem);
    /* Without FP4 instructions, a card multiplies NVFP4 at its 16-bit rate. */
    fp4_format format = problem->keeps_activations ? FP4_NVFP4 : problem->info.format;
    double *rate = &target->ops_per_s[format];
    fp4_job_enter(job, FP4_PHASE_FLOOR);
    if (*rate == 0) {
        fp4_status status =
            target->device.runtime->measure_rate(&target->device, format, rate, error);
        *rate = status == FP4_OK ? *rate : NAN;
        if (status != FP4_UNSUPPORTED)
            FP4_TRY(fp4_about("measuring the matrix rate", status, error));
    }
    bench->ops_per_s = *rate;
    bench->seconds = runner->stage->sweep->request.seconds;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(make_cases(runner->stage, &runner->current, FP4_TIMED_CASES, error));
    if (bench->sets.outputs.count)
        return FP4_OK;
    fp4_bench_free(bench);
    return fp4_bench_create(bench, &target->timed_arena, runner->current.cases, protocol, error);
}

static fp4_status time_queued(fp4_runner *runner, fp4_protocol protocol, fp4_error *error) {
    fp4_job *jobs[FP4_BATCH_JOBS];
    int count = runner->queued;
    runner->queued = 0;
    if (count < 1)
        return FP4_OK;
    fp4_bench *bench = &runner->benches[protocol];
    for (int i = 0; i < count; i++)
        jobs[i] = &runner->jobs[i];
    fp4_error cause;
    fp4_status status = prepare_bench(runner, protocol, jobs[0], &cause);
    if (status == FP4_OK && fp4_bench_run(bench, jobs, count) != FP4_OK)
        return report_fault(runner, bench->faulty, error);
    for (int i = 0; i < count; i++) {
        if (status != FP4_OK)
            *error = cause;
        FP4_TRY(report(runner, jobs[i], status, error));
    }
    return FP4_OK;
}

fp4_status fp4_runner_run(fp4_runner *runner, const fp4_sweep_entry *entries, int64_t count,
                          int64_t first_row, fp4_protocol protocol, fp4_error *error) {
    const fp4_stage *stage = runner->stage;
    fp4_data kind = runner->current.kind;
    const char *data = kind == FP4_DATA_OWN ? FP4_OWN_DATA_NAME : fp4_data_name(kind);
    int checks = protocol == FP4_CHECK_ONLY;
    for (int64_t i = 0; i < count; i++) {
        int64_t number = entries[i].trial ? first_row : first_row + i;
        fp4_job *job = &runner->jobs[runner->queued];
        if (stage->sweep->done[number])
            continue;
        if (fp4_stage_plan(stage, &entries[i], number, data,
                           checks ? "check" : fp4_protocol_name(protocol), job) != FP4_OK)
            return report_fault(runner, job, error);
        if (checks || !can_run(job))
            FP4_TRY(check_job(runner, job, error));
        else if (++runner->queued == FP4_BATCH_JOBS)
            FP4_TRY(time_queued(runner, protocol, error));
    }
    return checks ? FP4_OK : time_queued(runner, protocol, error);
}

void fp4_runner_end_timing(fp4_runner *runner) {
    for (int i = 0; i < FP4_PROTOCOL_COUNT; i++)
        fp4_bench_free(&runner->benches[i]);
}

void fp4_runner_use(fp4_runner *runner, fp4_data kind) {
    if (kind == runner->current.kind)
        return;
    fp4_runner_end_timing(runner);
    free_dataset(&runner->current);
    runner->current.kind = kind;
}

fp4_runner *fp4_runner_create(const fp4_stage *stage) {
    fp4_runner *runner = calloc(1, sizeof *runner + (size_t)stage->count * sizeof(dossier));
    if (runner) {
        runner->stage = stage;
        runner->narrow.kind = FP4_DATA_NARROW;
        runner->wide.kind = FP4_DATA_WIDE;
    }
    return runner;
}

void fp4_runner_destroy(fp4_runner *runner) {
    fp4_runner_end_timing(runner);
    free_dataset(&runner->current);
    free_dataset(&runner->narrow);
    free_dataset(&runner->wide);
    fp4_pool_free(&runner->memory);
    free(runner);
}

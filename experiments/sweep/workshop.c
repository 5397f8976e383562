#include "experiments/sweep/workshop.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/check/autopsy.h"
#include "experiments/check/check.h"
#include "experiments/data/save.h"
#include "experiments/timing/bench.h"

/* One kind of data: its cases, and the memory for checking on the first. */
typedef struct material {
    fp4_data kind;
    int ready; /* how many cases */
    fp4_case cases[FP4_TIMED_CASES];
    fp4_checker checker;
    fp4_autopsies autopsies;
} material;

struct fp4_workshop {
    const fp4_stage *stage;
    material current, narrow;
    material *exhibit; /* holds the output of the check that has just failed, or NULL */
    fp4_bench benches[FP4_PROTOCOL_COUNT];
    int queued;
    fp4_job jobs[FP4_BATCH_JOBS];
    uint8_t passed_narrow[]; /* for each entry */
};

static void free_material(material *from) {
    fp4_checker_free(&from->checker);
    for (int i = 0; i < FP4_TIMED_CASES; i++)
        fp4_case_free(&from->cases[i]);
    from->ready = 0;
    from->autopsies = (fp4_autopsies){0};
}

static fp4_status make_cases(const fp4_stage *stage, material *from, int count, fp4_error *error) {
    for (; from->ready < count; from->ready++) {
        fp4_case *test = &from->cases[from->ready];
        fp4_case_free(test);
        FP4_TRY(fp4_inputs_create(&stage->task, &test->inputs, error));
        uint64_t seed = stage->sweep->request.seed;
        FP4_TRY(from->kind == FP4_DATA_OWN
                    ? fp4_own_data_fill(stage->own, &test->inputs, seed, from->ready, error)
                    : fp4_generate(&test->inputs, from->kind, seed, from->ready, error));
        FP4_TRY(fp4_case_complete(test, error));
    }
    return FP4_OK;
}

static fp4_status check(fp4_workshop *shop, material *on, fp4_job *job, fp4_error *error) {
    const fp4_stage *stage = shop->stage;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(make_cases(stage, on, 1, error));
    if (!on->checker.output) {
        fp4_checker_free(&on->checker);
        FP4_TRY(fp4_checker_create(&on->checker, &stage->target->arena, on->cases, error));
    }
    fp4_status status = fp4_check(&on->checker, job, error);
    shop->exhibit = status != FP4_OK && on->checker.has_output ? on : NULL;
    return status;
}

/* A row may fail with a right output, as for a touched guard. That gets no diagnosis, and
 * `unknown` adds nothing to a cause that the runs have shown. */
static void diagnose(material *on, fp4_job *job) {
    fp4_diagnosis diagnosis;
    fp4_job_enter(job, FP4_PHASE_JUDGE);
    if (fp4_autopsy(&on->autopsies, on->cases, on->checker.output, &diagnosis, NULL) != FP4_OK ||
        diagnosis.cause <= FP4_CAUSE_SUMMATION_ORDER ||
        (diagnosis.cause == FP4_CAUSE_UNKNOWN && on->checker.is_explained))
        return;
    job->outcome.diagnosis = diagnosis;
    char *note = job->outcome.row.note;
    size_t used = strlen(note);
    (void)snprintf(note + used, sizeof job->outcome.row.note - used, "; cause: %s",
                   fp4_cause_name(diagnosis.cause));
}

static fp4_status examine_failure(fp4_workshop *shop, fp4_job *job, fp4_error *error) {
    fp4_sweep *sweep = shop->stage->sweep;
    material *on = shop->exhibit;
    shop->exhibit = NULL;
    if (on && !sweep->request.omits_diagnoses)
        diagnose(on, job);
    if (!on || !*sweep->request.failures_to || sweep->saved_failures == FP4_MAX_SAVED_FAILURES)
        return FP4_OK;
    FP4_TRY(fp4_inputs_save(&on->cases->inputs, on->checker.output,
                            fp4_failure_folder(&sweep->request, &job->outcome).text, error));
    sweep->saved_failures++;
    job->outcome.is_saved = 1;
    return FP4_OK;
}

/* The bound lets sums pass that were narrowed to 16 bits. Narrow data does not. A search checks
 * its winner on that anyway. */
static fp4_status confirm_bounded(fp4_workshop *shop, const fp4_job *job, fp4_error *error) {
    const fp4_stage *stage = shop->stage;
    uint8_t *passed = &shop->passed_narrow[(job->outcome.number - stage->first_row) % stage->count];
    if (job->outcome.row.verdict != FP4_BOUNDED || *passed || job->outcome.trial ||
        shop->current.kind == FP4_DATA_NARROW)
        return FP4_OK;
    fp4_job again = *job;
    FP4_TRY(fp4_about("within the bound, but wrong on narrow data",
                      check(shop, &shop->narrow, &again, error), error));
    *passed = 1;
    return FP4_OK;
}

/* `status` says how the job has gone so far, with the reason in `error`. */
static fp4_status report(fp4_workshop *shop, fp4_job *job, fp4_status status, fp4_error *error) {
    const fp4_observer *observer = shop->stage->observer;
    int keeps_time = status == FP4_OK && job->is_submission;
    if (status == FP4_OK)
        status = confirm_bounded(shop, job, error);
    if (status != FP4_OK)
        (keeps_time ? fp4_row_mark : fp4_row_reject)(&job->outcome.row, FP4_FAIL, error->text);
    fp4_error cause;
    fp4_status saving = examine_failure(shop, job, &cause);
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

static fp4_status report_fault(fp4_workshop *shop, fp4_job *job, fp4_error *error) {
    return report(shop, job, fp4_fail(error, FP4_DEVICE_ERROR, "%s", job->outcome.row.note), error);
}

static int can_run(const fp4_job *job) {
    return job->outcome.row.verdict < FP4_FAIL;
}

static fp4_status check_job(fp4_workshop *shop, fp4_job *job, fp4_error *error) {
    const char *folder = shop->stage->sweep->request.save_to;
    material *on = &shop->current;
    FP4_TRY(report(shop, job, can_run(job) ? check(shop, on, job, error) : FP4_OK, error));
    if (!*folder || !on->checker.has_output)
        return FP4_OK;
    return fp4_inputs_save(&on->cases->inputs, on->checker.output, folder, error);
}

static fp4_status prepare_bench(fp4_workshop *shop, fp4_protocol protocol, const fp4_job *job,
                                fp4_error *error) {
    fp4_target *target = shop->stage->target;
    fp4_bench *bench = &shop->benches[protocol];
    fp4_format format = fp4_problem_describe(shop->stage->task.problem)->format;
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
    bench->seconds = shop->stage->sweep->request.seconds;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(make_cases(shop->stage, &shop->current, FP4_TIMED_CASES, error));
    if (bench->bank.outputs.count)
        return FP4_OK;
    fp4_bench_free(bench);
    return fp4_bench_create(bench, &target->timed_arena, shop->current.cases, protocol, error);
}

static fp4_status time_queued(fp4_workshop *shop, fp4_protocol protocol, fp4_error *error) {
    fp4_job *jobs[FP4_BATCH_JOBS];
    int count = shop->queued;
    shop->queued = 0;
    if (count < 1)
        return FP4_OK;
    fp4_bench *bench = &shop->benches[protocol];
    for (int i = 0; i < count; i++)
        jobs[i] = &shop->jobs[i];
    fp4_error cause;
    fp4_status status = prepare_bench(shop, protocol, jobs[0], &cause);
    if (status == FP4_OK && fp4_bench_run(bench, jobs, count) != FP4_OK)
        return report_fault(shop, bench->faulty, error);
    for (int i = 0; i < count; i++) {
        if (status != FP4_OK)
            *error = cause;
        FP4_TRY(report(shop, jobs[i], status, error));
    }
    return FP4_OK;
}

fp4_status fp4_workshop_run(fp4_workshop *shop, const fp4_entry *entries, int64_t count,
                            int64_t first_row, fp4_protocol protocol, fp4_error *error) {
    const fp4_stage *stage = shop->stage;
    fp4_data kind = shop->current.kind;
    const char *data = kind == FP4_DATA_OWN ? FP4_OWN_DATA_NAME : fp4_data_name(kind);
    int checks = protocol == FP4_CHECK_ONLY;
    for (int64_t i = 0; i < count; i++) {
        int64_t number = entries[i].trial ? first_row : first_row + i;
        fp4_job *job = &shop->jobs[shop->queued];
        if (stage->sweep->done[number])
            continue;
        if (fp4_stage_plan(stage, &entries[i], number, data,
                           checks ? "check" : fp4_protocol_name(protocol), job) != FP4_OK)
            return report_fault(shop, job, error);
        if (checks || !can_run(job))
            FP4_TRY(check_job(shop, job, error));
        else if (++shop->queued == FP4_BATCH_JOBS)
            FP4_TRY(time_queued(shop, protocol, error));
    }
    return checks ? FP4_OK : time_queued(shop, protocol, error);
}

void fp4_workshop_end_timing(fp4_workshop *shop) {
    for (int i = 0; i < FP4_PROTOCOL_COUNT; i++)
        fp4_bench_free(&shop->benches[i]);
}

void fp4_workshop_use(fp4_workshop *shop, fp4_data kind) {
    if (kind == shop->current.kind)
        return;
    fp4_workshop_end_timing(shop);
    free_material(&shop->current);
    shop->current.kind = kind;
}

fp4_workshop *fp4_workshop_create(const fp4_stage *stage) {
    fp4_workshop *shop = calloc(1, sizeof *shop + (size_t)stage->count);
    if (shop) {
        shop->stage = stage;
        shop->narrow.kind = FP4_DATA_NARROW;
    }
    return shop;
}

void fp4_workshop_destroy(fp4_workshop *shop) {
    fp4_workshop_end_timing(shop);
    free_material(&shop->current);
    free_material(&shop->narrow);
    free(shop);
}

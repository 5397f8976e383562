#include "experiments/harness/timing/bench.h"

#include <math.h>
#include <string.h>

#include "support/mapping.h"

typedef struct batch {
    fp4_bench *bench;
    fp4_job *const *jobs;
    int count;
    int is_spoiled; /* one of several jobs changed the inputs, so that none can be judged */
} batch;

fp4_status fp4_bench_create(fp4_bench *bench, fp4_arena *arena, fp4_case *cases,
                            fp4_protocol protocol, fp4_error *error) {
    bench->protocol = protocol;
    FP4_TRY(fp4_buffer_sets_create(
        &bench->sets, arena, cases, FP4_TIMED_CASES,
        fp4_protocol_sets(protocol, arena->device, &cases->inputs.instance), error));
    return protocol == FP4_CHAINED ? fp4_buffer_sets_keep_originals(&bench->sets, error) : FP4_OK;
}

void fp4_bench_free(fp4_bench *bench) {
    for (int i = 0; i < FP4_BATCH_JOBS; i++)
        fp4_scratch_free(&bench->timed_jobs[i].scratch);
    fp4_buffer_sets_free(&bench->sets);
    bench->next_set = 0;
}

static int is_alive(const fp4_job *job) {
    return job->outcome.row.verdict < FP4_FAIL;
}

/* Charges a failure to a job. Only a device error ends the batch. */
static fp4_status charge(fp4_bench *bench, fp4_job *job, fp4_status status,
                         const fp4_error *error) {
    int is_declined = status == FP4_UNSUPPORTED && job->is_submission; /* by this protocol */
    if (status != FP4_OK)
        fp4_row_reject(&job->outcome.row, is_declined ? FP4_SKIPPED : FP4_FAIL, error->text);
    if (status != FP4_DEVICE_ERROR)
        return FP4_OK;
    bench->faulty = job;
    return status;
}

static fp4_status charge_all(const batch *work, fp4_status status, const fp4_error *error) {
    for (int i = 0; i < work->count; i++)
        FP4_TRY(charge(work->bench, work->jobs[i], status, error));
    return FP4_OK;
}

/* Adds a sample unless there are enough, and counts it in `*taken`. */
static fp4_status sample(fp4_bench *bench, fp4_timer *timer, const fp4_job *job, int *taken,
                         fp4_error *error) {
    if (!is_alive(job) || fp4_samples_suffice(&timer->samples, bench->seconds))
        return FP4_OK;
    fp4_job_enter(job, timer->scratch ? FP4_PHASE_KERNEL : FP4_PHASE_FLOOR);
    double start = fp4_seconds(), microseconds = 0;
    FP4_TRY(fp4_timer_run(timer, &bench->next_set, &microseconds, error));
    fp4_samples_add(&timer->samples, microseconds, fp4_seconds() - start);
    ++*taken;
    return FP4_OK;
}

/* The job that answers for work that all share. */
static fp4_job *first_live_job(const batch *work) {
    for (int i = 0; i < work->count; i++)
        if (is_alive(work->jobs[i]))
            return work->jobs[i];
    return work->jobs[0];
}

static fp4_status sample_in_turn(const batch *work) {
    fp4_bench *bench = work->bench;
    fp4_error error;
    fp4_job_enter(first_live_job(work), FP4_PHASE_FLOOR);
    fp4_status status = fp4_timer_start(&bench->floor, bench->protocol, &bench->sets, NULL, &error);
    if (status == FP4_OK && bench->protocol == FP4_CHAINED)
        status = fp4_timer_start_writer(&bench->writer, &bench->sets, &error);
    for (int taken = 1; taken > 0 && status == FP4_OK;) {
        taken = 0;
        for (int i = 0; i < work->count; i++)
            FP4_TRY(charge(
                bench, work->jobs[i],
                sample(bench, &bench->timed_jobs[i].timer, work->jobs[i], &taken, &error), &error));
        status = sample(bench, &bench->floor, first_live_job(work), &taken, &error);
        if (status == FP4_OK && bench->protocol == FP4_CHAINED)
            status = sample(bench, &bench->writer, first_live_job(work), &taken, &error);
    }
    return charge_all(work, fp4_about("timing the floor", status, &error), &error);
}

/* Under `chained`, less the writer's time. Noise can leave nothing, which a row cannot hold. */
static double net_time(const fp4_bench *bench, const fp4_timer *timer) {
    double microseconds = fp4_samples_median(&timer->samples);
    if (bench->protocol != FP4_CHAINED)
        return microseconds;
    return fmax(microseconds - fp4_samples_median(&bench->writer.samples), 0.001);
}

static fp4_status record_times(const fp4_bench *bench, const fp4_timed_job *timed,
                               fp4_error *error) {
    const fp4_plan *plan = &timed->job->plan;
    fp4_row *row = &timed->job->outcome.row;
    double gross_us = fp4_samples_median(&timed->timer.samples);
    row->median_us = net_time(bench, &timed->timer);
    row->noise = fp4_samples_noise(&timed->timer.samples);
    if (bench->protocol == FP4_CHAINED)
        row->noise *= gross_us / row->median_us;
    row->samples = timed->timer.samples.count;
    row->read_floor_us = net_time(bench, &bench->floor);
    row->math_floor_us = 1e6 * (double)row->operations / bench->ops_per_s;
    row->floor_us = fmax(row->read_floor_us, row->math_floor_us);
    double limit_us =
        fp4_protocol_limit_us(bench->protocol, plan->device, &bench->sets.cases->inputs.instance);
    if (gross_us < limit_us) /* a call may do some of its work beside the writer */
        return fp4_fail(error, FP4_INVALID, "%.3g us beats the device's datasheet limit of %.3g us",
                        gross_us, limit_us);
    if (timed->flaw.verdict == FP4_FAIL) {
        (void)fp4_outcome_merge(&timed->job->outcome, &timed->flaw, NULL);
        fp4_row_mark(row, FP4_FAIL, timed->flaw.reason);
    }
    return FP4_OK;
}

static fp4_status load(const batch *work, int first_case, fp4_error *error) {
    fp4_job_enter(first_live_job(work), FP4_PHASE_INPUTS);
    return fp4_buffer_sets_load(&work->bench->sets, first_case,
                                first_case ? FP4_SECOND_POISON : FP4_FIRST_POISON, error);
}

static fp4_status measure(batch *work) {
    fp4_bench *bench = work->bench;
    fp4_error error;
    fp4_status status = load(work, bench->sets.first_case, &error);
    if (status != FP4_OK)
        return charge_all(work, status, &error);
    for (int i = 0; i < work->count; i++) {
        status = fp4_timed_job_open(&bench->timed_jobs[i], work->jobs[i], &bench->sets,
                                    bench->protocol, &error);
        FP4_TRY(charge(bench, work->jobs[i], status, &error));
    }
    FP4_TRY(sample_in_turn(work));

    fp4_job_enter(first_live_job(work), FP4_PHASE_INPUTS);
    status = fp4_buffer_sets_verify_inputs(&bench->sets, &error);
    work->is_spoiled = status == FP4_INVALID && work->count > 1;
    bench->sets.is_loaded = 0;
    if (status == FP4_OK)
        status = load(work, !bench->sets.first_case, &error);
    FP4_TRY(charge_all(work, status, &error));

    for (int i = 0; i < work->count; i++) {
        if (!is_alive(work->jobs[i]))
            continue;
        status = fp4_timed_job_audit(&bench->timed_jobs[i], &error);
        if (status == FP4_OK)
            status = record_times(bench, &bench->timed_jobs[i], &error);
        FP4_TRY(charge(bench, work->jobs[i], status, &error));
    }
    return FP4_OK;
}

static fp4_status measure_and_stop(batch *work) {
    fp4_status status = measure(work);
    for (int i = 0; i < work->count; i++)
        fp4_timer_stop(&work->bench->timed_jobs[i].timer);
    fp4_timer_stop(&work->bench->floor);
    fp4_timer_stop(&work->bench->writer);
    return status;
}

fp4_status fp4_bench_run(fp4_bench *bench, fp4_job *const *jobs, int count) {
    fp4_row untimed[FP4_BATCH_JOBS];
    for (int i = 0; i < count; i++)
        untimed[i] = jobs[i]->outcome.row;
    batch together = {bench, jobs, count, 0};
    FP4_TRY(measure_and_stop(&together));
    for (int i = 0; together.is_spoiled && i < count; i++) {
        batch alone = {bench, &jobs[i], 1, 0};
        jobs[i]->outcome.row = untimed[i];
        FP4_TRY(measure_and_stop(&alone));
    }
    return FP4_OK;
}

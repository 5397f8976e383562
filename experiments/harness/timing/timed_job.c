#include "experiments/harness/timing/timed_job.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/mapping.h"

enum { LONE_CALL_SETS = 3 };

/* Whether the root mean square of the errors is within 1% of that of the exact values. Partial sums
 * in 16 bits stay below that, though they can miss a tolerance on most small outputs. */
static int is_near(const fp4_case *test, const void *output) {
    fp4_dtype type = test->inputs.instance.task.out_type;
    double errors = 0, values = 0;
    for (int64_t i = 0, count = fp4_instance_outputs(&test->inputs.instance); i < count; i++) {
        double exact = fp4_load(type, test->answer.exact, i);
        double miss = fp4_load(type, output, i) - exact;
        if (isfinite(exact) && exact != 0) { /* a judge leaves 0 where it does not look */
            errors += miss * miss;
            values += exact * exact;
        }
    }
    return values > 0 && errors <= 1e-4 * values;
}

/* A submission is timed in spite of a FAIL, if it is near enough to be computing this product. */
static int is_excused(fp4_timed_job *timed, const fp4_judgement *judgement, const fp4_case *test,
                      const void *output) {
    if (!timed->job->is_submission ||
        (10 * judgement->past_contest > judgement->outputs && !is_near(test, output)))
        return 0;
    if (timed->flaw.verdict != FP4_FAIL || judgement->past_contest > timed->flaw.past_contest)
        timed->flaw = *judgement;
    return 1;
}

static fp4_status judge_output(fp4_timed_job *timed, int set, const uint8_t *output,
                               fp4_error *error) {
    const fp4_buffer_sets *sets = timed->scratch.sets;
    int index = fp4_buffer_sets_case(sets, set);
    uint64_t digest = fp4_digest(output, sets->outputs.bytes);
    fp4_row *row = &timed->job->outcome.row;
    if (timed->digests[index] && row->repeatable != FP4_NOT_REPEATABLE)
        row->repeatable = digest == timed->digests[index] ? FP4_REPEATABLE : FP4_NOT_REPEATABLE;
    if (digest == timed->digests[index])
        return FP4_OK;
    if (fp4_first_unlike(output, sets->outputs.bytes, sets->poison) < 0)
        return fp4_fail(error, FP4_INVALID, "the call wrote no output");
    fp4_judgement judgement;
    fp4_job_enter(timed->job, FP4_PHASE_JUDGE);
    FP4_TRY(fp4_case_judge(&sets->cases[index], &timed->job->plan, output, &judgement, &row->error,
                           error));
    if (timed->digests[index] && judgement.verdict != FP4_FAIL) {
        judgement.verdict = FP4_FAIL;
        (void)snprintf(judgement.reason, sizeof judgement.reason,
                       "the result changes between calls on equal inputs");
    }
    timed->digests[index] = digest;
    if (judgement.verdict == FP4_FAIL && is_excused(timed, &judgement, &sets->cases[index], output))
        return FP4_OK;
    return fp4_outcome_merge(&timed->job->outcome, &judgement, error);
}

/* A call on its own must write its output, and leave its neighbours' alone. */
static fp4_status check_lone_call(fp4_timed_job *timed, int set, fp4_error *error) {
    const fp4_buffer_sets *sets = timed->scratch.sets;
    const fp4_buffers *outputs = &sets->outputs;
    fp4_device *device = sets->arena->device;
    int count = sets->count < LONE_CALL_SETS ? sets->count : LONE_CALL_SETS;
    const uint8_t *host = NULL;
    fp4_job_enter(timed->job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_buffers_fill(outputs, count, sets->poison, error));
    FP4_TRY(fp4_scratch_launch(&timed->scratch, set, error));
    FP4_TRY(device->runtime->finish(device, error));
    FP4_TRY(fp4_scratch_verify(&timed->scratch, error));
    FP4_TRY(fp4_buffers_fetch(outputs, count, sets->poison, &host, error));
    for (int i = 0; i < count; i++)
        if (i != set &&
            fp4_first_unlike(host + i * outputs->stride, outputs->bytes, sets->poison) >= 0)
            return fp4_fail(error, FP4_INVALID, "the call wrote the output of another call");
    return judge_output(timed, set, host + set * outputs->stride, error);
}

fp4_status fp4_timed_job_open(fp4_timed_job *timed, fp4_job *job, const fp4_buffer_sets *sets,
                              fp4_protocol protocol, fp4_error *error) {
    timed->job = job;
    job->scratch = &timed->scratch;
    memset(timed->digests, 0, sizeof timed->digests);
    timed->flaw = (fp4_judgement){0};
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(fp4_scratch_fit(&timed->scratch, &job->plan, sets, error));
    fp4_job_enter(job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_scratch_reset(&timed->scratch, sets->poison, error));
    FP4_TRY(check_lone_call(timed, 0, error));
    fp4_job_enter(job, FP4_PHASE_KERNEL);
    return fp4_timer_start(&timed->timer, protocol, sets, &timed->scratch, error);
}

static fp4_status check_timed_calls(fp4_timed_job *timed, fp4_error *error) {
    const fp4_buffer_sets *sets = timed->scratch.sets;
    const fp4_buffers *outputs = &sets->outputs;
    int count = timed->timer.calls < FP4_TIMED_CASES ? FP4_TIMED_CASES : timed->timer.calls;
    count = count < sets->count ? count : sets->count;
    FP4_TRY(fp4_buffers_fill(outputs, count, sets->poison, error));
    for (int calls = 0, next_set = 0; calls < count; calls += timed->timer.calls) {
        double unused = 0;
        fp4_job_enter(timed->job, FP4_PHASE_KERNEL);
        FP4_TRY(fp4_timer_run(&timed->timer, &next_set, &unused, error));
    }
    const uint8_t *host = NULL;
    FP4_TRY(fp4_buffers_fetch(outputs, count, sets->poison, &host, error));
    for (int set = 0; set < count; set++) {
        const uint8_t *output = host + set * outputs->stride;
        const uint8_t *twin = host + set % FP4_TIMED_CASES * outputs->stride;
        if (output == twin || memcmp(output, twin, (size_t)outputs->bytes) != 0)
            FP4_TRY(judge_output(timed, set, output, error));
    }
    return FP4_OK;
}

fp4_status fp4_timed_job_audit(fp4_timed_job *timed, fp4_error *error) {
    fp4_job_enter(timed->job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_about("in the timed calls", fp4_scratch_verify(&timed->scratch, error), error));
    if (timed->job->is_function) /* its graph holds what was prepared before, so is made anew */
        fp4_timer_stop(&timed->timer);
    FP4_TRY(fp4_scratch_reset(&timed->scratch, timed->scratch.sets->poison, error));
    FP4_TRY(fp4_about("in the timed calls", check_timed_calls(timed, error), error));
    return fp4_about("after the timed calls", check_lone_call(timed, 1, error), error);
}

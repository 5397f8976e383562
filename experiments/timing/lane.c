#include "experiments/timing/lane.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "experiments/files/mapping.h"

enum { LONE_CALL_SETS = 3 };

/* Whether the root mean square of the errors is within 1% of that of the exact values. Partial sums
 * in 16 bits stay below that, though they can miss a tolerance on most small outputs. */
static int is_near(const fp4_case *test, const void *output) {
    const fp4_task *task = &test->inputs.task;
    int64_t each = task->shape.m * task->shape.n;
    double errors = 0, values = 0;
    for (int64_t batch = 0; batch < task->shape.l; batch++) {
        const void *expected = fp4_expected_values(test->expected[batch]);
        for (int64_t i = 0; i < each; i++) {
            double exact = fp4_load(task->out_type, expected, i);
            double miss = fp4_load(task->out_type, output, batch * each + i) - exact;
            if (isfinite(exact)) {
                errors += miss * miss;
                values += exact * exact;
            }
        }
    }
    return values > 0 && errors <= 1e-4 * values;
}

/* A submission is timed in spite of a FAIL, if it is near enough to be computing this product. */
static int is_excused(fp4_lane *lane, const fp4_judgement *judgement, const fp4_case *test,
                      const void *output) {
    if (!lane->job->is_submission ||
        (10 * judgement->past_contest > judgement->outputs && !is_near(test, output)))
        return 0;
    if (lane->flaw.verdict != FP4_FAIL || judgement->past_contest > lane->flaw.past_contest)
        lane->flaw = *judgement;
    return 1;
}

static fp4_status judge_output(fp4_lane *lane, int set, const uint8_t *output, fp4_error *error) {
    const fp4_bank *bank = lane->rig.bank;
    int index = fp4_bank_case(bank, set);
    uint64_t digest = fp4_digest(output, bank->outputs.bytes);
    if (digest == lane->digests[index])
        return FP4_OK;
    if (fp4_first_unlike(output, bank->outputs.bytes, bank->poison) < 0)
        return fp4_fail(error, FP4_INVALID, "the call wrote no output");
    fp4_judgement judgement;
    fp4_job_enter(lane->job, FP4_PHASE_JUDGE);
    FP4_TRY(fp4_case_judge(&bank->cases[index], &lane->job->plan, output, &judgement, error));
    if (lane->digests[index] && judgement.verdict != FP4_FAIL) {
        judgement.verdict = FP4_FAIL;
        (void)snprintf(judgement.reason, sizeof judgement.reason,
                       "the result changes between calls on equal inputs");
    }
    lane->digests[index] = digest;
    if (judgement.verdict == FP4_FAIL && is_excused(lane, &judgement, &bank->cases[index], output))
        return FP4_OK;
    return fp4_outcome_merge(&lane->job->outcome, &judgement, error);
}

/* A call on its own must write its output, and leave its neighbours' alone. */
static fp4_status check_lone_call(fp4_lane *lane, int set, fp4_error *error) {
    const fp4_bank *bank = lane->rig.bank;
    const fp4_buffers *outputs = &bank->outputs;
    fp4_device *device = bank->arena->device;
    int count = bank->sets < LONE_CALL_SETS ? bank->sets : LONE_CALL_SETS;
    const uint8_t *host = NULL;
    fp4_job_enter(lane->job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_buffers_fill(outputs, count, bank->poison, error));
    FP4_TRY(fp4_rig_launch(&lane->rig, set, error));
    FP4_TRY(device->runtime->finish(device, error));
    FP4_TRY(fp4_rig_verify(&lane->rig, error));
    FP4_TRY(fp4_buffers_fetch(outputs, count, bank->poison, &host, error));
    for (int i = 0; i < count; i++)
        if (i != set &&
            fp4_first_unlike(host + i * outputs->stride, outputs->bytes, bank->poison) >= 0)
            return fp4_fail(error, FP4_INVALID, "the call wrote the output of another call");
    return judge_output(lane, set, host + set * outputs->stride, error);
}

fp4_status fp4_lane_open(fp4_lane *lane, fp4_job *job, const fp4_bank *bank, fp4_protocol protocol,
                         fp4_error *error) {
    lane->job = job;
    job->rig = &lane->rig;
    memset(lane->digests, 0, sizeof lane->digests);
    lane->flaw = (fp4_judgement){0};
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(fp4_rig_fit(&lane->rig, &job->plan, bank, error));
    fp4_job_enter(job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_rig_reset(&lane->rig, bank->poison, error));
    FP4_TRY(check_lone_call(lane, 0, error));
    fp4_job_enter(job, FP4_PHASE_KERNEL);
    return fp4_timer_start(&lane->timer, protocol, bank, &lane->rig, error);
}

static fp4_status check_timed_calls(fp4_lane *lane, fp4_error *error) {
    const fp4_bank *bank = lane->rig.bank;
    const fp4_buffers *outputs = &bank->outputs;
    int count = lane->timer.calls < FP4_TIMED_CASES ? FP4_TIMED_CASES : lane->timer.calls;
    count = count < bank->sets ? count : bank->sets;
    FP4_TRY(fp4_buffers_fill(outputs, count, bank->poison, error));
    for (int calls = 0, next_set = 0; calls < count; calls += lane->timer.calls) {
        double unused = 0;
        fp4_job_enter(lane->job, FP4_PHASE_KERNEL);
        FP4_TRY(fp4_timer_run(&lane->timer, &next_set, &unused, error));
    }
    const uint8_t *host = NULL;
    FP4_TRY(fp4_buffers_fetch(outputs, count, bank->poison, &host, error));
    for (int set = 0; set < count; set++) {
        const uint8_t *output = host + set * outputs->stride;
        const uint8_t *twin = host + set % FP4_TIMED_CASES * outputs->stride;
        if (output == twin || memcmp(output, twin, (size_t)outputs->bytes) != 0)
            FP4_TRY(judge_output(lane, set, output, error));
    }
    return FP4_OK;
}

fp4_status fp4_lane_audit(fp4_lane *lane, fp4_error *error) {
    fp4_job_enter(lane->job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_about("in the timed calls", fp4_rig_verify(&lane->rig, error), error));
    FP4_TRY(fp4_rig_reset(&lane->rig, lane->rig.bank->poison, error));
    FP4_TRY(fp4_about("in the timed calls", check_timed_calls(lane, error), error));
    return fp4_about("after the timed calls", check_lone_call(lane, 1, error), error);
}

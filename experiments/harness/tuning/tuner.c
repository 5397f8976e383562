#include "experiments/harness/tuning/tuner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/harness/sweep/runner.h"
#include "experiments/harness/tuning/search.h"

enum { FIRST_BATCH = 8, MOST_CHALLENGES = 4, MOST_FAILED_WINNERS = 4 };

/* The shares of the budget at which the phases end. The rest is for timing the best again. */
static const double PROMISING_SHARE = 0.3, SEARCH_SHARE = 0.75;

typedef struct tuner {
    fp4_stage stage; /* with `listener` for its observer */
    fp4_observer listener;
    const fp4_observer *observer;
    const fp4_request *request;
    fp4_trials *trials;
    fp4_space space;
    fp4_runner *runner;
    fp4_job job;
    fp4_outcome *slowest; /* of each trial by the first protocol, where this worker timed it */
} tuner;

static fp4_data timed_kind(const tuner *run) {
    return (fp4_data)__builtin_ctz(run->request->data);
}

static void record(tuner *run, const fp4_outcome *outcome) {
    const fp4_row *row = &outcome->row;
    fp4_search_trial *trial = &run->trials->items[outcome->trial - 1];
    fp4_outcome *slowest = &run->slowest[outcome->trial - 1];
    fp4_protocol protocol = FP4_STREAM;
    trial->has_failed |= row->verdict >= FP4_FAIL;
    if (trial->has_failed || fp4_protocol_find(row->protocol, &protocol, NULL) != FP4_OK)
        return;
    trial->timings[protocol]++;
    trial->worst_us[protocol] = fmax(trial->worst_us[protocol], row->median_us);
    if ((int)protocol == __builtin_ctz(run->request->protocols) &&
        row->median_us >= slowest->row.median_us)
        *slowest = *outcome;
}

static fp4_status record_and_forward(void *context, const fp4_event *event, fp4_error *error) {
    tuner *run = context;
    record(run, &event->outcome);
    return run->observer->notify(run->observer->context, event, error);
}

static fp4_sweep_entry entry_of(const tuner *run, int trial) {
    const fp4_candidate *candidate = &run->space.candidates[run->trials->items[trial].candidate];
    return (fp4_sweep_entry){run->space.families[candidate->family].listing, candidate->config,
                             trial + 1};
}

static fp4_status time_batch(tuner *run, const fp4_batch *batch, fp4_error *error) {
    fp4_sweep_entry entries[FP4_BATCH_JOBS];
    for (int i = 0; i < batch->count; i++)
        entries[i] = entry_of(run, batch->trials[i]);
    fp4_runner_use(run->runner, timed_kind(run));
    for (fp4_protocol i = 0; i < FP4_PROTOCOL_COUNT; i++)
        if (run->request->protocols >> i & 1)
            FP4_TRY(
                fp4_runner_run(run->runner, entries, batch->count, run->stage.first_row, i, error));
    return FP4_OK;
}

static fp4_status spend_on(tuner *run, const fp4_batch *batch, fp4_error *error) {
    if (batch->count == 0)
        return FP4_OK;
    double start = fp4_seconds();
    FP4_TRY(time_batch(run, batch, error));
    double seconds = fp4_seconds() - start;
    run->trials->seconds += seconds;
    run->trials->row_seconds = seconds / batch->count;
    return FP4_OK;
}

/* With room for what can be timed before that share of the budget is spent, or else for `fewest`.
 */
static fp4_batch empty_batch(const tuner *run, double share, int fewest) {
    const fp4_trials *trials = run->trials;
    double left = share * run->request->budget - trials->seconds;
    double rows = trials->row_seconds > 0 ? left / trials->row_seconds : FIRST_BATCH;
    return (fp4_batch){.room = (int)fmin(fmax(rows, fewest), FP4_BATCH_JOBS)};
}

/* These are outside the budget, since the first of them also makes the data and the reference. */
static fp4_status time_presets(tuner *run, fp4_error *error) {
    for (;;) {
        fp4_batch batch = {.room = FP4_BATCH_JOBS};
        fp4_propose_presets(&run->space, run->trials, &batch);
        if (batch.count == 0)
            return FP4_OK;
        FP4_TRY(time_batch(run, &batch, error));
    }
}

static fp4_status explore(tuner *run, void (*propose)(fp4_space *, fp4_trials *, fp4_batch *),
                          double share, fp4_error *error) {
    for (;;) {
        fp4_batch batch = empty_batch(run, share, 0);
        if (batch.room < 4) /* not worth what a batch itself costs */
            return FP4_OK;
        propose(&run->space, run->trials, &batch);
        if (batch.count == 0)
            return FP4_OK;
        FP4_TRY(spend_on(run, &batch, error));
    }
}

/* However short the budget, two trials are timed until they can be trusted. */
static fp4_status hold_finals(tuner *run, fp4_error *error) {
    for (int round = 0; round <= MOST_CHALLENGES; round++) {
        fp4_batch batch = empty_batch(run, 1, 2 * (FP4_TRUSTED_TIMINGS - 1));
        if (round < MOST_CHALLENGES)
            fp4_propose_challengers(run->trials, &batch);
        else
            fp4_propose_finalists(run->trials, &batch);
        FP4_TRY(spend_on(run, &batch, error));
    }
    return FP4_OK;
}

static fp4_status check_kind(tuner *run, int trial, fp4_data kind, fp4_error *error) {
    fp4_sweep_entry entry = entry_of(run, trial);
    if (run->trials->items[trial].has_failed)
        return FP4_OK;
    fp4_runner_use(run->runner, kind);
    return fp4_runner_run(run->runner, &entry, 1, run->stage.first_row, FP4_CHECK_ONLY, error);
}

/* The timed kind goes first, while its reference is at hand. */
static fp4_status check_all_kinds(tuner *run, int trial, fp4_error *error) {
    FP4_TRY(check_kind(run, trial, timed_kind(run), error));
    for (fp4_data kind = 0; kind < FP4_DATA_COUNT; kind++)
        if (kind != timed_kind(run))
            FP4_TRY(check_kind(run, trial, kind, error));
    return FP4_OK;
}

/* Leaves `*winner` at -1 if no trial passes. */
static fp4_status find_winner(tuner *run, int *winner, fp4_error *error) {
    for (int i = 0; i < run->trials->count; i++)
        fp4_space_mark_tried(&run->space, run->trials->items[i].candidate);
    FP4_TRY(time_presets(run, error));
    FP4_TRY(explore(run, fp4_propose_promising, PROMISING_SHARE, error));
    FP4_TRY(explore(run, fp4_propose_neighbours, SEARCH_SHARE, error));
    for (int attempt = 0; attempt <= MOST_FAILED_WINNERS; attempt++) {
        int best = -1;
        FP4_TRY(hold_finals(run, error));
        if (fp4_trials_rank(run->trials, FP4_TRUSTED_TIMINGS, &best, 1) == 0)
            return FP4_OK;
        if (!run->slowest[best].trial) /* an earlier worker has its rows */
            FP4_TRY(time_batch(run, &(fp4_batch){1, 1, {best}}, error));
        FP4_TRY(check_all_kinds(run, best, error));
        if (!run->trials->items[best].has_failed) {
            *winner = best;
            return FP4_OK;
        }
    }
    return FP4_OK;
}

static fp4_outcome describe_winner(const tuner *run, int winner) {
    const fp4_trials *trials = run->trials;
    fp4_outcome outcome = run->slowest[winner];
    double preset = INFINITY;
    for (int i = 0; i < trials->count; i++) {
        int candidate = trials->items[i].candidate;
        if (run->space.families[run->space.candidates[candidate].family].preset == candidate)
            preset = fmin(preset, fp4_search_score(&trials->items[i]));
    }
    outcome.trial = 0;
    outcome.row.median_us = trials->items[winner].worst_us[__builtin_ctz(run->request->protocols)];
    char *note = outcome.row.note;
    int length = snprintf(note, sizeof outcome.row.note, "the worst of %d timings; %d tried",
                          fp4_search_timings(&trials->items[winner]), trials->count);
    if (isfinite(preset))
        (void)snprintf(note + length, sizeof outcome.row.note - (size_t)length,
                       "; %.2f times as fast as the best preset",
                       preset / fp4_search_score(&trials->items[winner]));
    return outcome;
}

static fp4_status tune(tuner *run, fp4_error *error) {
    fp4_event event = {.kind = FP4_EVENT_ROW};
    int winner = -1;
    FP4_TRY(fp4_space_create(&run->space, &run->stage, &run->job, error));
    event.outcome = run->job.outcome; /* with the last refusal, if nothing plans */
    fp4_job_enter(&run->job, FP4_PHASE_IDLE);
    if (run->space.count > 0 && run->stage.target->device.is_model) {
        fp4_row_reject(&event.outcome.row, FP4_SKIPPED, "a model has no times to tune by");
    } else if (run->space.count > 0) {
        FP4_TRY(find_winner(run, &winner, error));
        *event.outcome.row.config = '\0';
        fp4_row_reject(&event.outcome.row, FP4_SKIPPED, "no winner: the fastest trials failed");
    }
    if (winner >= 0)
        event.outcome = describe_winner(run, winner);
    return run->observer->notify(run->observer->context, &event, error);
}

fp4_status fp4_stage_tune(const fp4_stage *stage, fp4_error *error) {
    fp4_trials *trials = &stage->sweep->trials;
    if (stage->sweep->done[stage->first_row])
        return FP4_OK;
    if (trials->row != stage->first_row) {
        memset(trials, 0, sizeof *trials);
        trials->row = stage->first_row;
    }
    tuner run = {.stage = *stage,
                 .listener = {record_and_forward, &run},
                 .observer = stage->observer,
                 .request = &stage->sweep->request,
                 .trials = trials,
                 .slowest = calloc(FP4_MAX_TRIALS, sizeof(fp4_outcome))};
    run.stage.observer = &run.listener;
    run.runner = run.slowest ? fp4_runner_create(&run.stage) : NULL;
    fp4_error cause = {"out of memory"};
    fp4_status status = FP4_NO_MEMORY;
    if (run.runner) {
        status = tune(&run, &cause);
        fp4_runner_destroy(run.runner);
    }
    fp4_space_free(&run.space);
    free(run.slowest);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s", cause.text);
}

#include "experiments/harness/submission/serve.h"

#include <stdio.h>
#include <string.h>

#include "experiments/harness/submission/adapter.h"
#include "experiments/harness/submission/leaderboard.h"
#include "experiments/harness/submission/overrun.h"
#include "experiments/harness/sweep/worker.h"
#include "kernels/cpu/cpu.h"
#include "support/line.h"
#include "support/mapping.h"
#include "variants/registry.h"

typedef struct serving {
    fp4_adapter adapter;
    const char *file;
    const fp4_observer *observer;
    fp4_row last_error; /* the last row that ended without an output, for a new reason */
} serving;

/* Adds to a row of the submission's what only the host knows. */
static void amend(serving *state, fp4_outcome *outcome) {
    const fp4_call_report *call = &state->adapter.last_call;
    fp4_row *row = &outcome->row;
    fp4_line note = fp4_linef("%s", row->note);
    if (call->is_undecided) {
        fp4_row_reject(row, FP4_SKIPPED, note.text);
    } else if (row->verdict == FP4_FAIL && !outcome->is_compared) {
        if (strcmp(row->note, state->last_error.note) == 0) {
            note = fp4_linef(FP4_REPEATED_ERROR "%s", fp4_name_shape(state->last_error.shape).text);
            fp4_row_mark(row, FP4_FAIL, note.text);
            return;
        }
        state->last_error = *row;
    }
    if (!*call->stand_ins)
        return;
    int is_untimed = strcmp(row->protocol, "check") != 0 && row->verdict != FP4_FAIL;
    const char *rest = is_untimed ? "they have no time" : note.text;
    note = fp4_linef("stand-ins: %s%s%s", call->stand_ins, *rest ? "; " : "", rest);
    fp4_row_reject(row, is_untimed ? FP4_SKIPPED : row->verdict, note.text);
}

static fp4_status relay(void *context, const fp4_event *event, fp4_error *error) {
    serving *state = context;
    if (*state->adapter.obstacle.text)
        return fp4_about(state->file,
                         fp4_fail(error, FP4_UNSUPPORTED, "%s", state->adapter.obstacle.text),
                         error);
    fp4_event amended = *event;
    if (event->kind == FP4_EVENT_ROW && event->outcome.plugin >= 0)
        amend(state, &amended.outcome);
    return state->observer->notify(state->observer->context, &amended, error);
}

fp4_status fp4_submission_run(fp4_sweep *sweep, const fp4_host *host,
                              const fp4_runtime *const *runtimes,
                              const fp4_variant *const *variants, const fp4_observer *observer,
                              fp4_error *error) {
    const fp4_submission *submission = &sweep->request.submission;
    serving state = {.file = submission->file, .observer = observer};
    fp4_host_setting setting = {
        submission->file,        submission->variant,          submission->is_interpreted,
        submission->wraps_casts, !sweep->request.omits_guards, &sweep->progress.steps};
    fp4_loaded loaded = {0};
    FP4_TRY(fp4_about(state.file, host->load(&setting, &loaded, error), error));
    fp4_adapter_init(&state.adapter, submission->variant, host, &loaded);
    fp4_variant_list known;
    fp4_status status = fp4_variant_list_create(&known, runtimes, variants, error);
    if (status == FP4_OK)
        status = fp4_variant_list_add(&known, &state.adapter.variant, error);
    if (status == FP4_OK)
        status = fp4_sweep_run(sweep, &known, fp4_stage_run, &(fp4_observer){relay, &state}, error);
    fp4_variant_list_free(&known);
    return status;
}

/* The CPU, under a name of its own and as a model, since an interpreter's times mean nothing. */
static fp4_status open_interpreter(fp4_device *device, fp4_error *error) {
    FP4_TRY(fp4_cpu_runtime.open(device, error));
    (void)snprintf(device->name, sizeof device->name, "Triton interpreter");
    device->is_model = 1;
    device->clock_mhz = 0;
    return FP4_OK;
}

static fp4_status run_installed(const void *host, fp4_sweep *sweep, const fp4_observer *observer,
                                fp4_error *error) {
    fp4_tuple_watch(&sweep->progress);
    if (!sweep->request.submission.is_interpreted)
        return fp4_submission_run(sweep, host, fp4_runtimes, fp4_variants, observer, error);
    fp4_runtime interpreter = fp4_cpu_runtime;
    interpreter.open = open_interpreter;
    return fp4_submission_run(sweep, host, (const fp4_runtime *[]){&interpreter, NULL},
                              (const fp4_variant *[]){NULL}, observer, error);
}

fp4_status fp4_submission_serve(int memory, int events, const fp4_host *host, fp4_error *error) {
    return fp4_worker_serve(memory, events, run_installed, host, error);
}

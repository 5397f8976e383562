#include "experiments/submission/serve.h"

#include <stdio.h>

#include "experiments/files/mapping.h"
#include "experiments/submission/guest.h"
#include "experiments/sweep/worker.h"
#include "kernels/cpu/cpu.h"
#include "variants/registry.h"

typedef struct visit {
    fp4_guest guest;
    const char *file;
    const fp4_observer *observer;
} visit;

static fp4_status relay(void *context, const fp4_event *event, fp4_error *error) {
    const visit *stay = context;
    if (*stay->guest.obstacle.text)
        return fp4_about(stay->file,
                         fp4_fail(error, FP4_UNSUPPORTED, "%s", stay->guest.obstacle.text), error);
    return stay->observer->notify(stay->observer->context, event, error);
}

fp4_status fp4_submission_run(fp4_sweep *sweep, const fp4_host *host,
                              const fp4_runtime *const *runtimes,
                              const fp4_variant *const *variants, const fp4_observer *observer,
                              fp4_error *error) {
    const fp4_submission *submission = &sweep->request.submission;
    visit stay = {.file = submission->file, .observer = observer};
    fp4_loaded loaded = {0};
    FP4_TRY(fp4_about(
        stay.file,
        host->load(stay.file, submission->variant, submission->wraps_casts, &loaded, error),
        error));
    fp4_guest_init(&stay.guest, submission->variant, host, &loaded);
    fp4_catalog catalog;
    fp4_status status = fp4_catalog_create(&catalog, runtimes, variants, error);
    if (status == FP4_OK)
        status = fp4_catalog_add(&catalog, &stay.guest.variant, error);
    if (status == FP4_OK)
        status = fp4_sweep_run(sweep, &catalog, &(fp4_observer){relay, &stay}, error);
    fp4_catalog_free(&catalog);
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

#include "tests/kernels/blackwell/saboteur.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "experiments/harness/sweep/sweep.h"
#include "kernels/blackwell/blackwell.h"
#include "variants/registry.h"

static fp4_runtime runtime;
static fp4_model_entry real_entry;
static _Atomic(const fp4_sm_services *) real_services;
static sabotage planted;

static void execute(fp4_lane *lane, fp4_sm_op *op) {
    if (planted(op, lane))
        real_services->execute(lane, op);
}

static void enter(fp4_lane *lane, const void *parameters) {
    static const fp4_sm_services services = {execute};
    real_services = lane->services;
    lane->services = &services;
    real_entry(lane, parameters);
}

static fp4_status launch_kernel(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    fp4_blackwell_kernel kernel = *(const fp4_blackwell_kernel *)launch->kernel;
    fp4_launch changed = *launch;
    real_entry = kernel.on_model;
    kernel.on_model = enter;
    changed.kernel = &kernel;
    return fp4_blackwell_model_runtime.launch(device, &changed, error);
}

static fp4_status open_model(fp4_device *device, fp4_error *error) {
    FP4_TRY(fp4_blackwell_model_runtime.open(device, error));
    device->runtime = &runtime;
    return FP4_OK;
}

static fp4_status keep_row(void *row, const fp4_event *event, fp4_error *error) {
    (void)error;
    if (event->kind == FP4_EVENT_ROW)
        *(fp4_row *)row = event->outcome.row;
    return FP4_OK;
}

fp4_row check_sabotaged(const char *variant, const char *shape, const char *settings,
                        sabotage plant) {
    runtime = fp4_blackwell_model_runtime;
    runtime.open = open_model;
    runtime.launch = launch_kernel;
    planted = plant;
    const fp4_runtime *runtimes[] = {&runtime, NULL};
    const fp4_variant *variants[] = {fp4_variant_find(variant), NULL};
    fp4_sweep *sweep = calloc(1, sizeof *sweep);
    cr_assert(sweep && variants[0]);
    sweep->request.seed = 1;
    sweep->request.data = 1U << FP4_DATA_WIDE;
    sweep->request.omits_diagnoses = 1;

    fp4_variant_list catalog;
    fp4_error error = {""};
    fp4_row row = {0};
    int failed =
        fp4_variant_list_create(&catalog, runtimes, variants, &error) ||
        (settings && fp4_request_add_settings(&sweep->request, settings, &error)) ||
        fp4_suite_add_line(&sweep->request.suite, shape, &error) ||
        fp4_sweep_run(sweep, &catalog, fp4_stage_run, &(fp4_observer){keep_row, &row}, &error);
    fp4_variant_list_free(&catalog);
    free(sweep);
    cr_assert(!failed && *row.variant, "%s", error.text);
    return row;
}

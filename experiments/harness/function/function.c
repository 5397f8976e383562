#include "experiments/harness/function/function.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "experiments/harness/submission/adapter.h"
#include "experiments/harness/sweep/sweep.h"
#include "experiments/results/file.h"
#include "kernels/cpu/cpu.h"
#include "variants/registry.h"
#include "variants/tuning.h"

typedef struct function_sweep {
    fp4_adapter adapter; /* first, so that a plan leads here */
    const fp4_function_options *options;
    const fp4_function_host *host;
    fp4_line name;
    fp4_rows rows;
    fp4_results_file csv;
    fp4_sweep sweep;
} function_sweep;

static fp4_status prepare(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    function_sweep *run = plan->device->context;
    fp4_instance instance = fp4_plan_instance(plan);
    fp4_arguments arguments;
    fp4_list_arguments(&instance, args, &run->options->abilities, &arguments);
    FP4_TRY(plan->device->runtime->finish(plan->device, error));
    return fp4_adapter_settle(&run->adapter, run->host->take(&arguments, error), error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return fp4_adapter_call(plan->device->context, &(fp4_tuple){.output.start = args->c}, error);
}

static fp4_status report(const function_sweep *run, fp4_row row, const fp4_diagnosis *faults,
                         fp4_error *error) {
    char text[4 * sizeof row] = "";
    FILE *to = fmemopen(text, sizeof text - 1, "w");
    if (!to)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_rows_print(to, &(fp4_rows){&row, 1, 1});
    (void)fclose(to);
    return run->host->report(text, faults, error);
}

static fp4_status notify(void *context, const fp4_event *event, fp4_error *error) {
    function_sweep *run = context;
    if (event->kind != FP4_EVENT_ROW)
        return FP4_OK;
    FP4_TRY(report(run, event->outcome.row, event->outcome.faults, error));
    FP4_TRY(fp4_rows_append(&run->rows, &event->outcome.row, error));
    return fp4_results_is_file(&run->csv) ? fp4_results_save(&run->csv, &run->rows, error) : FP4_OK;
}

fp4_status fp4_function_runtime(const fp4_function_options *options, const fp4_runtime **found,
                                fp4_error *error) {
    *found = &fp4_cpu_runtime;
    if (!options->stream)
        return FP4_OK;
    fp4_error cause = {"it has no GPU targets"};
    for (const fp4_runtime *const *runtime = fp4_runtimes; *runtime; runtime++) {
        fp4_device device = {.runtime = *runtime};
        *found = *runtime;
        if (*runtime == &fp4_cpu_runtime || (*runtime)->open(&device, &cause) != FP4_OK)
            continue;
        int is_card = !device.is_model;
        (*runtime)->close(&device);
        if (is_card)
            return FP4_OK;
    }
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "this build cannot use the GPU (%s); device=\"cpu\" needs none", cause.text);
}

static fp4_status adapt(function_sweep *run, fp4_error *error) {
    const fp4_function_options *options = run->options;
    const fp4_runtime *runtime = NULL;
    FP4_TRY(fp4_function_runtime(options, &runtime, error));
    fp4_problem problem = run->sweep.request.suite.items->problem;
    run->name =
        fp4_linef("%s/%s/%s", fp4_problem_describe(problem)->name, runtime->target, options->name);
    fp4_loaded loaded = {.stream = options->stream, .prepares = options->prepares};
    (void)snprintf(loaded.idea, sizeof loaded.idea, "%s", options->idea);
    fp4_adapter_init(&run->adapter, run->name.text, &run->host->calls, &loaded);
    run->adapter.variant.plan = fp4_adapter_plan;
    run->adapter.variant.prepare = prepare;
    run->adapter.variant.launch = launch;
    return fp4_request_add_pattern(&run->sweep.request, run->name.text, error);
}

/* Only those of the function's own problem and device can run beside it. */
static fp4_status list_variants(const function_sweep *run, fp4_variant_list *known,
                                fp4_error *error) {
    FP4_TRY(fp4_variant_list_create(known, fp4_runtimes, fp4_variants, error));
    int64_t kept = 0;
    for (int64_t i = 0; i < known->count; i++)
        if (fp4_same_ladder(run->name.text, known->listings[i].variant->name))
            known->listings[kept++] = known->listings[i];
    known->count = kept;
    return fp4_variant_list_add(known, &run->adapter.variant, error);
}

static fp4_status sweep(function_sweep *run, fp4_variant_list *known, fp4_error *error) {
    const fp4_function_options *options = run->options;
    struct stat about;
    FP4_TRY(fp4_function_request(options, &run->sweep.request, error));
    FP4_TRY(adapt(run, error));
    FP4_TRY(fp4_results_open(&run->csv, options->csv, options->suites, error));
    if (options->csv && options->appends && stat(options->csv, &about) == 0 && about.st_size > 0)
        FP4_TRY(fp4_rows_read(options->csv, &run->rows, error));
    run->csv.saved = run->rows.count;
    FP4_TRY(list_variants(run, known, error));
    FP4_TRY(fp4_sweep_run(&run->sweep, known, fp4_stage_run, &(fp4_observer){notify, run}, error));
    return fp4_results_save(&run->csv, &run->rows, error);
}

fp4_status fp4_function_run(const fp4_function_options *options, const fp4_function_host *host,
                            fp4_error *notice, fp4_error *error) {
    function_sweep *run = calloc(1, sizeof *run);
    if (!run)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    run->options = options;
    run->host = host;
    fp4_variant_list known = {0};
    fp4_status status = sweep(run, &known, error);
    *notice = fp4_results_close(&run->csv, status == FP4_OK,
                                fp4_rows_have_measured(&run->rows, *options->protocols != NULL));
    fp4_variant_list_free(&known);
    fp4_rows_free(&run->rows);
    free(run);
    return status;
}

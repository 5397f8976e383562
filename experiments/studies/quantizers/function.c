/* The function takes the place of a device's `quantize`. */
#include "experiments/studies/quantizers/function.h"

#include <stdlib.h>
#include <string.h>

#include "experiments/studies/quantizers/trial.h"
#include "support/line.h"
#include "support/output.h"

typedef struct function_trials {
    fp4_device proxy; /* first, so that a call leads here */
    fp4_runtime proxy_runtime;
    const fp4_quantizer_host *host;
    fp4_recipe recipe;
    unsigned kinds;
    fp4_quantizer_request shapes;
    fp4_quantizer_results results;
    fp4_trial trial;
} function_trials;

static fp4_status quantize(fp4_device *proxy, const fp4_quantizer_args *args, fp4_error *error) {
    const function_trials *run = (const function_trials *)proxy;
    return run->host->call(&(fp4_quantizer_call){args->rows, args->cols, args->values, args->data,
                                                 args->scales, args->tensor_scale,
                                                 run->trial.is_sampling},
                           error);
}

static fp4_status observe(const fp4_trial *trial, fp4_value_kind kind, const fp4_quantizer_row *row,
                          fp4_status status, fp4_error *error) {
    const function_trials *run = (const function_trials *)trial->arena.device;
    fp4_verdict verdict = status == FP4_OK ? FP4_EXACT : row ? FP4_FAIL : FP4_SKIPPED;
    fp4_quantizer_case done = {trial->rows,
                               trial->cols,
                               fp4_value_kind_name(kind),
                               run->proxy_runtime.target,
                               run->proxy.name,
                               fp4_verdict_name(verdict),
                               .note = status == FP4_OK ? "" : error->text};
    if (row && status == FP4_OK && trial->is_timed) {
        done.median_us = row->median_us;
        done.floor_us = 1e-3 * (double)row->bytes / row->copy_gb_per_s;
    }
    return run->host->report(&done, error);
}

static fp4_status add_kind(function_trials *run, const char *name, fp4_error *error) {
    fp4_line names = {""};
    unsigned found = 0;
    for (fp4_value_kind kind = 0; kind < FP4_VALUE_KINDS; kind++) {
        if (strcmp(name, "all") == 0 || strcmp(name, fp4_value_kind_name(kind)) == 0)
            found |= 1U << kind;
        names = fp4_linef("%s%s, ", names.text, fp4_value_kind_name(kind));
    }
    run->kinds |= found;
    return found ? FP4_OK
                 : fp4_fail(error, FP4_INVALID, "unknown values '%s': the kinds are %sand all",
                            name, names.text);
}

static fp4_status choose(function_trials *run, const fp4_function_options *options,
                         fp4_error *error) {
    static const char *const small[] = {"1x32", "3x96", "36x288", "133x64", "64x1024", NULL};
    static const char *const for_a_card[] = {"8192x8192", NULL}, *const for_a_cpu[] = {"512x1024",
                                                                                       NULL};
    int is_timed = *options->protocols != NULL;
    FP4_TRY(fp4_recipe_find(options->problem, &run->recipe, error));
    for (const char *const *name = options->protocols; *name; name++)
        if (strcmp(*name, fp4_protocol_name(FP4_STREAM)) != 0)
            return fp4_fail(error, FP4_INVALID, "a quantizer is timed by the protocol stream");
    const char *const *shape = !is_timed ? small : options->stream ? for_a_card : for_a_cpu;
    for (shape = *options->shapes ? options->shapes : shape; *shape; shape++)
        FP4_TRY(fp4_quantizer_request_add_shape(&run->shapes, *shape, error));
    for (const char *const *name = options->data; *name; name++)
        FP4_TRY(add_kind(run, *name, error));
    if (!run->kinds)
        run->kinds = is_timed ? 1U << FP4_VALUES_NORMAL : (1U << FP4_VALUES_NONFINITE) - 1;
    run->trial = (fp4_trial){
        .arena = {.device = &run->proxy, .is_guarded = 1, .omits_fences = !options->stream},
        .results = &run->results,
        .is_timed = is_timed,
        .only = &run->recipe,
        .observe = observe};
    return options->csv ? fp4_output_check(options->csv, NULL, error) : FP4_OK;
}

static fp4_status try_all(function_trials *run, fp4_error *error) {
    fp4_trial *trial = &run->trial;
    for (int i = 0; i < run->shapes.shape_count; i++) {
        trial->rows = run->shapes.shapes[i].rows;
        trial->cols = run->shapes.shapes[i].cols;
        trial->sets =
            trial->is_timed ? fp4_trial_sets(&run->proxy, 2 * trial->rows * trial->cols) : 1;
        for (fp4_value_kind kind = 0; kind < FP4_VALUE_KINDS; kind++) {
            if (run->kinds >> kind & 1)
                FP4_TRY(fp4_try_recipes(trial, kind, error));
            fp4_pool_free(&trial->pool);
        }
    }
    return FP4_OK;
}

static fp4_status open_and_try(function_trials *run, const fp4_function_options *options,
                               fp4_error *error) {
    fp4_device device = {0};
    FP4_TRY(choose(run, options, error));
    FP4_TRY(fp4_function_runtime(options, &device.runtime, error));
    FP4_TRY(device.runtime->open(&device, error));
    run->proxy_runtime = *device.runtime;
    run->proxy_runtime.quantize = quantize;
    run->proxy = device;
    run->proxy.runtime = &run->proxy_runtime;
    run->proxy.stream = options->stream;
    run->results.machine = fp4_trial_machine(&device);
    fp4_status status = try_all(run, error);
    fp4_trial_free(&run->trial);
    device.runtime->close(&device);
    FP4_TRY(status);
    if (!options->csv || run->results.count == 0)
        return FP4_OK;
    return fp4_quantizers_write(options->csv, &run->results, error);
}

fp4_status fp4_quantizer_function_run(const fp4_function_options *options,
                                      const fp4_quantizer_host *host, fp4_error *error) {
    function_trials *run = calloc(1, sizeof *run);
    if (!run)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    run->host = host;
    fp4_status status = open_and_try(run, options, error);
    free(run);
    return status;
}

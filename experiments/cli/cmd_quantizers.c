#include <string.h>

#include "experiments/cli/command.h"
#include "experiments/cli/options.h"
#include "experiments/report/quantizers.h"
#include "support/output.h"
#include "variants/registry.h"

enum { TARGET, SHAPE, CSV, CHECK_ONLY, NO_GUARDS, OPTION_COUNT };

typedef struct request {
    fp4_quantizer_request trials;
    const char *target, *csv;
    int only_checks;
} request;

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    request *asked = context;
    if (option == FP4_OPERAND)
        return fp4_fail(error, FP4_INVALID, "unexpected argument '%s'", value);
    if (option == TARGET || option == CSV)
        *(option == TARGET ? &asked->target : &asked->csv) = value;
    asked->only_checks |= option == CHECK_ONLY;
    asked->trials.omits_guards |= option == NO_GUARDS;
    return option == SHAPE ? fp4_quantizer_request_add_shape(&asked->trials, value, error) : FP4_OK;
}

/* The CPU's quantizer is the reference itself, so it must be asked for. */
static fp4_status open_device(const char *target, fp4_device *device, fp4_error *error) {
    fp4_error cause = {"none in this build"};
    for (const fp4_runtime *const *runtime = fp4_runtimes; *runtime; runtime++) {
        const char *name = (*runtime)->target;
        int is_wanted = target ? strcmp(name, target) == 0 : strcmp(name, "cpu") != 0;
        if (is_wanted && (*runtime)->quantize && (*runtime)->open(device, &cause) == FP4_OK)
            return FP4_OK;
    }
    return fp4_fail(error, FP4_UNSUPPORTED, "no %s device has a quantizer (%s)",
                    target ? target : "GPU", cause.text);
}

static fp4_status measure(int argc, char **argv, fp4_quantizer_results *results, fp4_error *error) {
    static const fp4_option options[] = {[TARGET] = {"--target", FP4_OPTION_ONCE},
                                         [SHAPE] = {"--shape", FP4_OPTION_LIST},
                                         [CSV] = {"--csv", FP4_OPTION_ONCE},
                                         [CHECK_ONLY] = {"--check-only", FP4_OPTION_FLAG},
                                         [NO_GUARDS] = {"--no-guards", FP4_OPTION_FLAG}};
    request asked = {0};
    FP4_TRY(fp4_options_parse(argc, argv, options, OPTION_COUNT, take, &asked, error));
    if (asked.only_checks && asked.trials.shape_count)
        return fp4_fail(error, FP4_INVALID, "--check-only times nothing, so it takes no --shape");
    if (!asked.only_checks && !asked.trials.shape_count)
        FP4_TRY(fp4_quantizer_request_add_shape(&asked.trials, "8192x8192", error));
    if (asked.csv)
        FP4_TRY(fp4_output_check(asked.csv, NULL, error));
    fp4_device device = {0};
    FP4_TRY(open_device(asked.target, &device, error));
    fp4_status status = fp4_quantizers_run(&device, &asked.trials, results, error);
    device.runtime->close(&device);
    if (results->count > 0)
        fp4_quantizers_table(results, &(fp4_page){.markdown = stdout});
    FP4_TRY(status);
    return asked.csv ? fp4_quantizers_write(asked.csv, results, error) : FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    static fp4_quantizer_results results;
    if (measure(argc, argv, &results, error) != FP4_OK)
        return FP4_EXIT_BAD_INPUT;
    for (int i = 0; i < results.count; i++)
        if (results.rows[i].failures)
            return FP4_EXIT_MISMATCH;
    return FP4_EXIT_OK;
}

const fp4_command fp4_cmd_quantizers = {
    "quantizers", "check a GPU's quantizers against the reference, and time them beside a copy",
    "usage: fp4lab quantizers [--shape RxC]... [--csv FILE] [--check-only] [--no-guards]\n"
    "                         [--target NAME]\n\n"
    "Checks every recipe and scale layout that the device has, and its blocking of strided\n"
    "scales, on small shapes and hard values. Then it times and checks them on each shape.\n"
    "It exits with 1 on a mismatch.\n\n"
    "  --shape RxC     rows and columns to time (default 8192x8192)\n"
    "  --check-only    only the small checks\n"
    "  --no-guards     allocate exact sizes, for a memory checker\n"
    "  --target NAME   default: the first GPU\n\n"
    "example: fp4lab quantizers --shape 4096x7168 --csv quantizers.csv\n",
    run};

#include <stdlib.h>
#include <string.h>

#include "experiments/cli/command.h"
#include "experiments/cli/sweep_options.h"
#include "experiments/harness/sweep/entries.h"

static void print_targets(const fp4_variant_list *known) {
    printf("targets\n");
    for (const fp4_runtime *const *runtime = known->runtimes; *runtime; runtime++) {
        fp4_device device = {.runtime = *runtime};
        fp4_error cause;
        if ((*runtime)->open(&device, &cause) != FP4_OK) {
            printf("  %s: no device (%s)\n", (*runtime)->target, cause.text);
            continue;
        }
        printf("  %s\n", fp4_describe_device(&device).text);
        (*runtime)->close(&device);
    }
}

static void print_parameter(const fp4_parameter *parameter) {
    printf("      %s=", parameter->name);
    for (int i = 0; i < parameter->count; i++)
        printf("%s%d", i ? "," : "", parameter->choices[i]);
    printf("  %s", parameter->meaning ? parameter->meaning : "");
    if (parameter->preset == FP4_BY_SHAPE)
        printf(" (default: by shape)\n");
    else
        printf(" (default: %d)\n", parameter->preset);
}

static void print_problems(void) {
    printf("\nproblems\n");
    for (const fp4_descriptor *const *problem = fp4_descriptors; *problem; problem++) {
        printf("  %-13s  %s\n", (*problem)->info.name, (*problem)->summary);
        for (const fp4_option_spec *option = (*problem)->options; option->name; option++)
            printf("      %s=%s  %s (default: %s)\n", option->name, fp4_option_choices(option).text,
                   option->meaning, fp4_option_value(option, option->preset).text);
    }
}

static void print_place_in_ladder(const fp4_variant *variant) {
    static const char *const regimes[] = {[FP4_FEW_TOKENS] = "M up to 32",
                                          [FP4_MANY_TOKENS] = "M over 32",
                                          [FP4_SHORT_K] = "K up to 1024",
                                          [FP4_LONG_K] = "K over 1024"};
    fp4_variant step = fp4_variant_current(variant);
    const char *regime = (unsigned)step.regime < FP4_COUNT(regimes) ? regimes[step.regime] : NULL;
    const char *const facts[][2] = {
        {"builds on", step.builds_on}, {"for", regime}, {"kernel in", step.kernel}};
    int shown = 0;
    for (int i = 0; i < FP4_COUNT(facts); i++)
        if (facts[i][1])
            printf("%s%s %s", shown++ ? "; " : "      ", facts[i][0], facts[i][1]);
    printf("%s", shown ? "\n" : "");
}

static void print_variants(const fp4_request *request, const fp4_variant_list *known) {
    int width = 0;
    for (int64_t i = 0; i < known->count; i++) {
        int length = (int)strlen(known->listings[i].variant->name);
        width = length > width ? length : width;
    }
    for (int64_t i = 0; i < known->count; i++) {
        const fp4_variant *variant = known->listings[i].variant;
        if (!fp4_is_selected(request, known, &known->listings[i]))
            continue;
        printf("  %-*s  %s\n", width, variant->name, variant->idea ? variant->idea : "");
        print_place_in_ladder(variant);
        for (int j = 0; j < fp4_parameter_count(variant); j++)
            print_parameter(&variant->parameters[j]);
    }
}

static void print_inputs(void) {
    printf("\nsuites\n");
    for (const fp4_builtin_suite *suite = fp4_builtin_suites; suite->name; suite++) {
        const char *summary = suite->text + strspn(suite->text, "# ");
        printf("  %-13s  %.*s\n", suite->name, (int)strcspn(summary, "\n"), summary);
    }
    printf("\ndata\n");
    for (fp4_data kind = 0; kind < FP4_DATA_COUNT; kind++)
        printf("  %-13s  %s\n", fp4_data_name(kind), fp4_data_summary(kind));
}

static fp4_status list(const fp4_request *request, fp4_variant_list *known, fp4_error *error) {
    int is_filtered = request->pattern_count > 0;
    FP4_TRY(fp4_variant_list_installed(known, request, error));
    FP4_TRY(fp4_validate_patterns(request, known, error));
    if (!is_filtered) {
        print_targets(known);
        print_problems();
        printf("\nvariants\n");
    }
    print_variants(request, known);
    if (!is_filtered)
        print_inputs();
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    fp4_sweep_options *options = NULL;
    fp4_variant_list known = {0};
    fp4_status status = fp4_sweep_options_parse(argc, argv, FP4_MODE_LIST, &options, error);
    if (status == FP4_OK)
        status = list(&options->sweep.request, &known, error);
    fp4_variant_list_free(&known);
    free(options);
    return status == FP4_OK ? FP4_EXIT_OK : FP4_EXIT_BAD_INPUT;
}

const fp4_command fp4_cmd_list = {
    "list", "show the targets, problems, variants, suites and kinds of data",
    "usage: fp4lab list [--variant GLOB] [--plugin LIB]\n\n"
    "Shows which targets have a device here, each problem's options, and each variant's idea,\n"
    "place in its ladder and parameters. With --variant it shows only the variants that match.\n\n"
    "example: fp4lab list --variant 'nvfp4-dual/*'\n",
    run};

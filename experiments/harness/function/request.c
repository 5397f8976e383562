/* What a function's sweep does where its caller has not said. */
#include <string.h>

#include "experiments/harness/data/testbench.h"
#include "experiments/harness/function/function.h"
#include "support/line.h"

static fp4_status add_shapes(const fp4_function_options *options, const fp4_descriptor *problem,
                             fp4_suite *suite, fp4_error *error) {
    for (const char *const *name = options->suites; *name; name++)
        FP4_TRY(fp4_suite_add(suite, *name, error));
    for (const char *const *shape = options->shapes; *shape; shape++)
        FP4_TRY(
            fp4_suite_add_line(suite, fp4_linef("%s %s", problem->info.name, *shape).text, error));
    int times_a_card = *options->protocols && options->stream;
    if (!*options->suites && !*options->shapes)
        FP4_TRY(fp4_suite_add(
            suite, times_a_card ? fp4_testbench_of(problem->id)->signature->suite : "edges",
            error));
    int kept = 0;
    for (int i = 0; i < suite->count; i++) {
        const fp4_suite_item *item = &suite->items[i];
        /* A function is taken to know of batches only if it is given some. */
        int is_wanted = item->shape.l == 1 || *options->suites || *options->shapes ||
                        fp4_testbench_of(problem->id)->signature->has_stacks;
        if (item->problem == problem->id && is_wanted)
            suite->items[kept++] = *item;
    }
    suite->count = kept;
    if (kept == 0)
        return fp4_fail(error, FP4_INVALID, "none of these shapes is one of %s",
                        problem->info.name);
    return FP4_OK;
}

static int is_set(const fp4_request *request, const char *name) {
    for (int i = 0; i < request->option_count; i++)
        if (strcmp(request->options[i].name, name) == 0)
            return 1;
    return 0;
}

static fp4_status add_options(const fp4_function_options *options, const fp4_descriptor *problem,
                              fp4_request *request, fp4_error *error) {
    for (const char *const *text = options->options; *text; text++)
        FP4_TRY(fp4_request_add_options(request, *text, error));
    /* Accepting 1 is a claim, which a function makes only when it is asked to. */
    if (fp4_option_index(problem, "invariant") >= 0 && !is_set(request, "invariant"))
        FP4_TRY(fp4_request_add_options(request, "invariant=0", error));
    if (*options->suites || *options->shapes)
        return FP4_OK;
    for (const char *const *name = fp4_testbench_of(problem->id)->signature->options; *name;
         name++) {
        const fp4_option_spec *option = &problem->options[fp4_option_index(problem, *name)];
        fp4_line usual = fp4_linef("%s=%s", *name, fp4_option_value(option, option->preset).text);
        if (!is_set(request, *name) && !fp4_takes_keyword(&options->abilities, *name))
            FP4_TRY(fp4_request_add_options(request, usual.text, error));
    }
    return FP4_OK;
}

fp4_status fp4_function_request(const fp4_function_options *options, fp4_request *request,
                                fp4_error *error) {
    fp4_problem id = 0;
    FP4_TRY(fp4_problem_find(options->problem, &id, error));
    const fp4_signature *signature = fp4_testbench_of(id)->signature;
    if (!signature)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s takes no functions", options->problem);
    request->seed = options->seed;
    request->seconds = options->seconds;
    request->abilities = options->abilities;
    for (const char *const *name = options->data; *name; name++)
        FP4_TRY(fp4_request_add_data(request, *name, error));
    for (const char *const *name = options->protocols; *name; name++)
        FP4_TRY(fp4_request_add_protocol(request, *name, error));
    for (const char *const *pattern = options->beside; *pattern; pattern++)
        FP4_TRY(fp4_request_add_pattern(request, *pattern, error));
    if (!request->data)
        request->data = request->protocols ? 1U << signature->data : FP4_ALL_DATA;
    FP4_TRY(add_shapes(options, fp4_descriptor_of(id), &request->suite, error));
    return add_options(options, fp4_descriptor_of(id), request, error);
}

/* The command line that makes one row of a sweep again. */
#include <inttypes.h>
#include <string.h>

#include "experiments/cli/sweep_options.h"

/* Quotes the value where a shell would otherwise change it. */
static void print_option(FILE *to, const char *name, const char *value) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=_";
    int is_plain = !value[strspn(value, plain)];
    (void)fprintf(to, " %s %s", name, is_plain ? "" : "'");
    for (; *value; value++)
        (void)(*value == '\'' ? fputs("'\\''", to) : fputc(*value, to));
    (void)fputs(is_plain ? "" : "'", to);
}

static void print_inputs(FILE *to, const fp4_file_call *operands, const fp4_row *row) {
    for (int i = 0; i < FP4_OPT_COUNT; i++)
        if (operands->given[i])
            print_option(to, fp4_file_option_name(i), operands->given[i]);
    if (!operands->given[FP4_OPT_B]) {
        print_option(to, "--shape", fp4_name_shape(row->shape).text);
        print_option(to, "--data", row->data);
    } else if (!operands->given[FP4_OPT_A]) {
        (void)fprintf(to, " --m %" PRId64, row->shape.m);
    }
}

static void print_submission(FILE *to, const fp4_sweep_options *options, int is_timed) {
    const fp4_submission *submission = &options->sweep.request.submission;
    (void)fputs("python -m", to);
    print_option(to, "fp4lab.submission", submission->file);
    print_option(to, "--problem", options->submission.problem);
    print_option(to, "--target", options->submission.target);
    print_option(to, "--only", is_timed ? "bench" : "check");
    (void)fputs(submission->wraps_casts ? " --wrap-casts" : "", to);
}

void fp4_print_reproduction(FILE *to, const fp4_sweep_options *options,
                            const fp4_outcome *outcome) {
    const fp4_request *request = &options->sweep.request;
    const fp4_row *row = &outcome->row;
    int is_timed = strcmp(row->protocol, "check") != 0;
    if (outcome->plugin >= 0 && *request->submission.file) {
        print_submission(to, options, is_timed);
    } else {
        (void)fputs(is_timed ? "fp4lab bench" : "fp4lab check", to);
        if (outcome->plugin >= 0 && outcome->plugin < request->plugin_count)
            print_option(to, "--plugin", request->plugins[outcome->plugin]);
        print_option(to, "--variant", row->variant);
    }
    print_inputs(to, &options->operands, row);
    if (options->bias)
        print_option(to, "--bias", options->bias);
    (void)fprintf(to, " --seed %" PRIu64, row->seed);
    if (*row->options)
        print_option(to, "--option", row->options);
    if (*row->asked)
        print_option(to, "--config", row->asked);
    if (request->wants_bf16)
        print_option(to, "--out-type", "bf16");
    if (options->tuning && options->mode != FP4_MODE_TUNE)
        print_option(to, "--tuning", options->tuning);
    if (is_timed)
        print_option(to, "--protocol", row->protocol);
    if (options->timeout != fp4_default_timeout(options->mode))
        (void)fprintf(to, " --timeout %g", options->timeout);
    (void)fputs(request->omits_guards ? " --no-guards\n" : "\n", to);
}

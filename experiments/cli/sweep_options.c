#include "experiments/cli/sweep_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiments/cli/options.h"
#include "variants/tuning.h"

enum {
    VARIANT,
    PLUGIN,
    SHAPE,
    DATA,
    SEED,
    CONFIG,
    OPTION,
    OUT_TYPE,
    CSV,
    TIMEOUT,
    IN_PROCESS,
    NO_GUARDS,
    SUITE,
    ALL_CONFIGS,
    PROTOCOL,
    SECONDS,
    OUTPUT,
    ROWS,
    BIAS,
    TUNING,
    NO_DIAGNOSE,
    SAVE_FAILURES,
    STRICT,
    PROBLEM,
    NAME,
    TARGET,
    ONLY,
    WRAP_CASTS,
    OWN_COUNT,
    /* The options of a product's files follow, in the order of file_command.h. */
    OPTION_COUNT = OWN_COUNT + FP4_OPT_FORMAT + 1
};

enum {
    IN_CHECK = 1 << FP4_MODE_CHECK,
    IN_TUNE = 1 << FP4_MODE_TUNE,
    IN_TIMERS = 1 << FP4_MODE_BENCH | IN_TUNE,
    IN_RUN = 1 << FP4_MODE_RUN,
    IN_SUBMISSION = 1 << FP4_MODE_SUBMISSION,
    IN_SWEEPS = IN_CHECK | IN_TIMERS,
    IN_RUNNERS = IN_SWEEPS | IN_RUN,
    IN_ALL = IN_RUNNERS | 1 << FP4_MODE_LIST
};

static const struct {
    fp4_option option;
    int modes;
} known[OWN_COUNT] = {
    [VARIANT] = {{"--variant", FP4_OPTION_LIST}, IN_ALL | IN_SUBMISSION},
    [PLUGIN] = {{"--plugin", FP4_OPTION_REPEATED}, IN_ALL},
    [SHAPE] = {{"--shape", FP4_OPTION_REPEATED}, IN_RUNNERS | IN_SUBMISSION},
    [DATA] = {{"--data", FP4_OPTION_LIST}, IN_RUNNERS | IN_SUBMISSION},
    [SEED] = {{"--seed", FP4_OPTION_ONCE}, IN_RUNNERS | IN_SUBMISSION},
    [CONFIG] = {{"--config", FP4_OPTION_REPEATED}, IN_RUNNERS},
    [OPTION] = {{"--option", FP4_OPTION_REPEATED}, IN_RUNNERS | IN_SUBMISSION},
    [OUT_TYPE] = {{"--out-type", FP4_OPTION_ONCE}, IN_RUNNERS},
    [CSV] = {{"--csv", FP4_OPTION_ONCE}, IN_RUNNERS | IN_SUBMISSION},
    [TIMEOUT] = {{"--timeout", FP4_OPTION_ONCE}, IN_RUNNERS | IN_SUBMISSION},
    [IN_PROCESS] = {{"--in-process", FP4_OPTION_FLAG}, IN_RUNNERS},
    [NO_GUARDS] = {{"--no-guards", FP4_OPTION_FLAG}, IN_RUNNERS | IN_SUBMISSION},
    [SUITE] = {{"--suite", FP4_OPTION_LIST}, IN_SWEEPS | IN_SUBMISSION},
    [ALL_CONFIGS] = {{"--all-configs", FP4_OPTION_FLAG}, IN_SWEEPS},
    [PROTOCOL] = {{"--protocol", FP4_OPTION_LIST}, IN_TIMERS | IN_SUBMISSION},
    [SECONDS] = {{"--seconds", FP4_OPTION_ONCE}, IN_TIMERS | IN_SUBMISSION},
    [OUTPUT] = {{"-o", FP4_OPTION_ONCE}, IN_RUN | IN_TUNE},
    [ROWS] = {{"--m", FP4_OPTION_LIST}, IN_RUNNERS},
    [BIAS] = {{"--bias", FP4_OPTION_ONCE}, IN_RUNNERS},
    [TUNING] = {{"--tuning", FP4_OPTION_ONCE}, IN_RUNNERS},
    [NO_DIAGNOSE] = {{"--no-diagnose", FP4_OPTION_FLAG}, IN_CHECK | IN_SUBMISSION},
    [SAVE_FAILURES] = {{"--save-failures", FP4_OPTION_ONCE}, IN_CHECK | IN_SUBMISSION},
    [STRICT] = {{"--strict", FP4_OPTION_FLAG}, IN_CHECK | 1 << FP4_MODE_BENCH},
    [PROBLEM] = {{"--problem", FP4_OPTION_ONCE}, IN_SUBMISSION},
    [NAME] = {{"--name", FP4_OPTION_ONCE}, IN_SUBMISSION},
    [TARGET] = {{"--target", FP4_OPTION_ONCE}, IN_SUBMISSION},
    [ONLY] = {{"--only", FP4_OPTION_ONCE}, IN_SUBMISSION},
    [WRAP_CASTS] = {{"--wrap-casts", FP4_OPTION_FLAG}, IN_SUBMISSION},
};

static const double DEFAULT_SECONDS = 0.02, TRIAL_SECONDS = 0.005, DEFAULT_BUDGET = 3;

/* Commas part shapes, unless they part the sizes of one. */
static fp4_status add_shapes(fp4_suite *suite, const char *list, fp4_error *error) {
    int has_several = strpbrk(list, "xX") != NULL;
    for (;; list++) {
        char *shape = strndup(list, has_several ? strcspn(list, ",") : strlen(list));
        if (!shape)
            return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
        fp4_status status = fp4_suite_add_line(suite, shape, error);
        list += strlen(shape);
        free(shape);
        if (status != FP4_OK || !*list)
            return status;
    }
}

static fp4_status add_suite(fp4_sweep_options *options, const char *name, fp4_error *error) {
    if (options->suite_count == FP4_COUNT(options->suites))
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d suites",
                        options->suite_count);
    FP4_TRY(fp4_suite_add(&options->sweep.request.suite, name, error));
    return fp4_request_set(options->suites[options->suite_count++], FP4_MAX_PATH, name, error);
}

static fp4_status add_rows(fp4_sweep_options *options, const char *value, fp4_error *error) {
    fp4_suite *suite = &options->sweep.request.suite;
    uint64_t m = 0;
    if (fp4_option_whole(value, FP4_MAX_DIMENSION, &m, NULL) != FP4_OK || m == 0)
        return fp4_fail(error, FP4_INVALID, "'%s' is not from 1 to %" PRId64, value,
                        FP4_MAX_DIMENSION);
    for (int i = 0; i < suite->count; i++)
        if (suite->items[i].shape.m == (int64_t)m && !suite->items[i].shape.n)
            return FP4_OK;
    if (suite->count == FP4_MAX_SUITE_SHAPES)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d shapes", suite->count);
    suite->items[suite->count++] =
        (fp4_suite_item){.shape.m = (int64_t)m}; /* the files give the rest */
    options->m_count++;
    return FP4_OK;
}

static fp4_status set_tuning(fp4_sweep_options *options, const char *path, fp4_error *error) {
    if (!*path)
        return fp4_fail(error, FP4_INVALID, "the value is empty");
    if (options->tuning)
        return fp4_fail(error, FP4_INVALID, "-o and --tuning are one option: give it once");
    options->tuning = path;
    return FP4_OK;
}

static fp4_status take_for_submission(fp4_sweep_options *options, int option, const char *value,
                                      fp4_error *error) {
    fp4_submission_options *given = &options->submission;
    fp4_submission *submission = &options->sweep.request.submission;
    const char **texts[] = {&given->problem, &given->name, &given->target, &given->only};
    if (option == FP4_OPERAND && *submission->file)
        return fp4_fail(error, FP4_INVALID, "unexpected argument '%s': give one file", value);
    if (option == FP4_OPERAND)
        return fp4_request_set(submission->file, sizeof submission->file, value, error);
    if (option == WRAP_CASTS)
        submission->wraps_casts = 1;
    else
        *texts[option - PROBLEM] = value;
    return FP4_OK;
}

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    fp4_sweep_options *options = context;
    fp4_request *request = &options->sweep.request;
    int tunes = options->mode == FP4_MODE_TUNE;
    if (option == OWN_COUNT + FP4_OPT_RECIPE && strcmp(value, "none") == 0) {
        options->operands.given[FP4_OPT_RECIPE] = value;
        return FP4_OK;
    }
    if (option >= OWN_COUNT)
        return fp4_file_call_take(&options->operands, option - OWN_COUNT, value, error);
    if (option >= PROBLEM || (option == FP4_OPERAND && options->mode == FP4_MODE_SUBMISSION))
        return take_for_submission(options, option, value, error);
    switch (option) {
    case ROWS:
        return add_rows(options, value, error);
    case BIAS:
        options->bias = value;
        return FP4_OK;
    case VARIANT:
        return fp4_request_add_pattern(request, value, error);
    case PLUGIN:
        return fp4_request_add_plugin(request, value, error);
    case SHAPE:
        return add_shapes(&request->suite, value, error);
    case SUITE:
        return add_suite(options, value, error);
    case DATA:
        return fp4_request_add_data(request, value, error);
    case PROTOCOL:
        return fp4_request_add_protocol(request, value, error);
    case SEED:
        return fp4_option_whole(value, UINT64_MAX, &request->seed, error);
    case CONFIG:
        return fp4_request_add_settings(request, value, error);
    case OPTION:
        return fp4_request_add_options(request, value, error);
    case TIMEOUT:
        return fp4_option_positive(value, &options->timeout, error);
    case SECONDS:
        return fp4_option_positive(value, tunes ? &request->budget : &request->seconds, error);
    case TUNING:
        return set_tuning(options, value, error);
    case OUTPUT:
        if (tunes)
            return set_tuning(options, value, error);
        return fp4_request_set(request->save_to, sizeof request->save_to, value, error);
    case OUT_TYPE:
        request->wants_bf16 = strcasecmp(value, "bf16") == 0;
        if (!request->wants_bf16 && strcasecmp(value, "f16") != 0)
            return fp4_fail(error, FP4_INVALID, "kernels write bf16 or f16, not '%s'", value);
        return FP4_OK;
    case CSV:
        options->csv = value;
        return FP4_OK;
    case STRICT:
        options->is_strict = 1;
        return FP4_OK;
    case IN_PROCESS:
        options->in_process = 1;
        return FP4_OK;
    case NO_GUARDS:
        request->omits_guards = 1;
        return FP4_OK;
    case NO_DIAGNOSE:
        request->omits_diagnoses = 1;
        return FP4_OK;
    case SAVE_FAILURES:
        return fp4_request_set(request->failures_to, sizeof request->failures_to, value, error);
    case ALL_CONFIGS:
        request->all_configs = 1;
        return FP4_OK;
    default:
        return fp4_fail(error, FP4_INVALID,
                        "unexpected argument '%s' (a GLOB needs quotes, and follows --variant)",
                        value);
    }
}

static fp4_status apply_files(fp4_sweep_options *options, fp4_error *error) {
    static const int needs[][2] = {{FP4_OPT_A_TENSOR_SCALE, FP4_OPT_A},
                                   {FP4_OPT_A_LAYOUT, FP4_OPT_A},
                                   {FP4_OPT_B2_TENSOR_SCALE, FP4_OPT_B2}};
    fp4_request *request = &options->sweep.request;
    const char *const *given = options->operands.given;
    for (int i = 0; i <= FP4_OPT_FORMAT; i++) {
        int needed = FP4_OPT_B;
        for (int j = 0; j < FP4_COUNT(needs); j++)
            needed = needs[j][0] == i && given[FP4_OPT_B] ? needs[j][1] : needed;
        if (given[i] && !given[needed])
            return fp4_fail(error, FP4_INVALID, "%s needs %s", fp4_file_option_name(i),
                            fp4_file_option_name(needed));
    }
    if (options->m_count && (!given[FP4_OPT_B] || given[FP4_OPT_A]))
        return fp4_fail(error, FP4_INVALID, "--m goes with --b, in place of --a");
    if (!given[FP4_OPT_B])
        return options->bias ? fp4_fail(error, FP4_INVALID, "--bias needs --b") : FP4_OK;
    if (request->data || request->suite.count > options->m_count)
        return fp4_fail(error, FP4_INVALID,
                        "with --b the files give the shape and the data: leave out --shape, "
                        "--suite and --data");
    fp4_own_files files = {options->operands.product, options->bias,
                           .keeps_a =
                               given[FP4_OPT_RECIPE] && strcmp(given[FP4_OPT_RECIPE], "none") == 0};
    FP4_TRY(fp4_request_use_files(request, &files, error));
    return options->m_count ? FP4_OK : add_rows(options, "16", error);
}

static fp4_status apply_defaults(fp4_sweep_mode mode, fp4_request *request, fp4_error *error) {
    if (!request->data)
        request->data = mode == FP4_MODE_CHECK ? FP4_ALL_DATA : 1U << FP4_DATA_CONTEST;
    if (!request->protocols && IN_TIMERS >> mode & 1)
        request->protocols = 1U << FP4_STREAM;
    if (mode == FP4_MODE_TUNE && __builtin_popcount(request->data) > 1)
        return fp4_fail(error, FP4_INVALID,
                        "--data: tune times one kind, and checks each winner on all");
    if (mode == FP4_MODE_RUN && (!*request->save_to || !request->suite.count ||
                                 request->pattern_count + request->plugin_count == 0))
        return fp4_fail(error, FP4_INVALID, "run needs --variant NAME, --shape MxNxK and -o DIR");
    if (request->suite.count)
        return FP4_OK;
    return fp4_suite_add(&request->suite, IN_TIMERS >> mode & 1 ? "contest" : "edges", error);
}

fp4_status fp4_sweep_options_parse(int argc, char **argv, fp4_sweep_mode mode,
                                   fp4_sweep_options **options, fp4_error *error) {
    fp4_sweep_options *parsed = *options = calloc(1, sizeof *parsed);
    if (!parsed)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    parsed->mode = mode;
    parsed->timeout = fp4_default_timeout(mode);
    parsed->sweep.request.seed = 1;
    parsed->sweep.request.seconds = mode == FP4_MODE_TUNE ? TRIAL_SECONDS : DEFAULT_SECONDS;
    parsed->sweep.request.budget = mode == FP4_MODE_TUNE ? DEFAULT_BUDGET : 0;
    parsed->sweep.request.all_configs = mode == FP4_MODE_TUNE;
    fp4_option table[OPTION_COUNT] = {0};
    for (int i = 0; i < OWN_COUNT; i++)
        if (known[i].modes >> mode & 1)
            table[i] = known[i].option;
    for (int i = 0; IN_RUNNERS >> mode & 1 && i <= FP4_OPT_FORMAT; i++)
        if (i != FP4_OPT_OUT_TYPE)
            table[OWN_COUNT + i] = (fp4_option){fp4_file_option_name(i), FP4_OPTION_ONCE};
    FP4_TRY(fp4_options_parse(argc, argv, table, OPTION_COUNT, take, parsed, error));
    parsed->tuning = parsed->tuning ? parsed->tuning : fp4_tuning_user_path();
    FP4_TRY(apply_files(parsed, error));
    if (mode == FP4_MODE_SUBMISSION) /* its two sweeps have different defaults */
        return FP4_OK;
    return apply_defaults(mode, &parsed->sweep.request, error);
}

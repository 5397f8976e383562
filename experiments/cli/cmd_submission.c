/* What `python -m fp4lab.submission` runs: a sweep that checks a submission, then one that times
 * it. Their workers are Python processes. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "experiments/cli/sweep_command.h"
#include "experiments/harness/data/testbench.h"
#include "experiments/harness/submission/contest.h"
#include "experiments/harness/submission/leaderboard.h"
#include "support/mapping.h"
#include "variants/registry.h"

/* Asks a child, since this process opens no device. */
static int has_card(const fp4_runtime *runtime) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        fp4_device device = {.runtime = runtime};
        _exit(runtime->open(&device, NULL) != FP4_OK || device.is_model);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static fp4_status choose_target(fp4_submission_options *given, fp4_error *error) {
    const char *asked = given->target;
    for (const fp4_runtime *const *runtime = fp4_runtimes; *runtime; runtime++) {
        const char *target = (*runtime)->target;
        if (asked ? strcmp(asked, target) != 0 : strcmp(target, "cpu") == 0)
            continue;
        if (has_card(*runtime)) {
            given->target = target;
            return FP4_OK;
        }
    }
    given->target = "interpreter";
    if (!asked || strcmp(asked, given->target) == 0)
        return FP4_OK;
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "--target: there is no '%s' device here; the choices are interpreter, cpu and "
                    "the cards that 'fp4lab list' finds",
                    asked);
}

/* A name that starts with a digit would pass for a step of the ladder. */
static fp4_status name_variant(const fp4_submission_options *given, fp4_problem problem,
                               fp4_submission *submission, fp4_error *error) {
    const char *slash = strrchr(submission->file, '/');
    const char *name = given->name ? given->name : slash ? slash + 1 : submission->file;
    size_t length = strlen(name);
    if (!given->name && length > 3 && strcmp(name + length - 3, ".py") == 0)
        length -= 3;
    char plain[49] = "";
    for (size_t i = 0; i < length && i + 1 < sizeof plain; i++)
        plain[i] =
            (char)(isalnum((unsigned char)name[i]) || strchr("+-.", name[i]) ? name[i] : '_');
    if (given->name && (!*name || strcmp(name, plain) != 0))
        return fp4_fail(error, FP4_INVALID, "--name: give 1 to 48 letters, digits and _ + - .");
    int is_reserved = isdigit((unsigned char)*plain) || strcmp(plain, "auto") == 0;
    (void)snprintf(submission->variant, sizeof submission->variant, "%s/%s/%s%s",
                   fp4_problem_describe(problem)->name,
                   submission->is_interpreted ? "cpu" : given->target,
                   is_reserved ? "submission_" : "", plain);
    return FP4_OK;
}

static fp4_status probe_file(const char *path, fp4_error *error) {
    fp4_mapping mapping = {0};
    fp4_status status = fp4_map(path, &mapping, error);
    fp4_unmap(&mapping);
    return status;
}

static fp4_status keep_problem(fp4_request *request, fp4_problem problem, fp4_error *error) {
    const char *name = fp4_problem_describe(problem)->name;
    fp4_suite *suite = &request->suite;
    int kept = 0;
    for (int i = 0; i < suite->count; i++)
        if (suite->items[i].problem == problem)
            suite->items[kept++] = suite->items[i];
    suite->count = kept;
    if (kept == 0)
        return fp4_fail(error, FP4_INVALID, "none of these shapes is one of %s", name);
    const fp4_contest *contest = fp4_testbench_of(problem)->contest;
    request->data &= ~contest->lacks_data;
    if (!request->data)
        return fp4_fail(error, FP4_INVALID, "--data: the tuple of %s %s", name, contest->lacks_why);
    return FP4_OK;
}

/* Turns what was asked into the request of one of the two sweeps. */
static fp4_status apply_defaults(fp4_request *request, fp4_problem problem, int times,
                                 fp4_error *error) {
    fp4_suite *suite = &request->suite;
    if (!suite->count && strstr(request->submission.variant, "/cpu/"))
        FP4_TRY(fp4_suite_add(suite, "contest-small", error));
    if (!suite->count) {
        FP4_TRY(fp4_suite_add(suite, times ? "contest" : "contest-tests", error));
        FP4_TRY(fp4_suite_add(suite, "contest", error));
    }
    if (!request->data)
        request->data = times ? 1U << FP4_DATA_CONTEST : (1U << FP4_DATA_COUNT) - 1;
    if (!times || !request->protocols)
        request->protocols = times ? 1U << FP4_STREAM | 1U << FP4_SINGLE : 0;
    FP4_TRY(fp4_request_add_pattern(request, request->submission.variant, error));
    return keep_problem(request, problem, error);
}

static int is_wanted(const fp4_sweep_options *options, const char *sweep) {
    const char *only = options->submission.only;
    return !only || strcmp(only, sweep) == 0;
}

static fp4_status find_problem(fp4_sweep_options *options, fp4_problem *problem, fp4_error *error) {
    const char **name = &options->submission.problem;
    if (*name)
        return fp4_about("--problem", fp4_leaderboard_find(*name, problem, error), error);
    FP4_TRY(fp4_leaderboard_of_file(options->sweep.request.submission.file, problem, error));
    *name = fp4_problem_describe(*problem)->name; /* for the command that reproduces a failure */
    return FP4_OK;
}

static fp4_status resolve(fp4_sweep_options *options, fp4_problem *problem, fp4_error *error) {
    fp4_submission_options *given = &options->submission;
    fp4_request *request = &options->sweep.request;
    if (!*request->submission.file)
        return fp4_fail(error, FP4_INVALID, "give a submission's FILE");
    if (!is_wanted(options, "check") && !is_wanted(options, "bench"))
        return fp4_fail(error, FP4_INVALID, "--only: '%s' is not check or bench", given->only);
    FP4_TRY(find_problem(options, problem, error));
    FP4_TRY(probe_file(request->submission.file, error));
    FP4_TRY(choose_target(given, error));
    request->submission.is_interpreted = strcmp(given->target, "interpreter") == 0;
    if (request->submission.is_interpreted &&
        (!is_wanted(options, "check") || request->protocols || request->pattern_count))
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "Triton's interpreter, which runs it without a GPU, gives no times and "
                        "has no variants: leave out --only bench, --protocol and --variant");
    if (request->submission.wraps_casts && !request->submission.is_interpreted)
        return fp4_fail(error, FP4_INVALID, "--wrap-casts goes with --target interpreter");
    return name_variant(given, *problem, &request->submission, error);
}

static fp4_status take_row(void *context, const fp4_event *event, fp4_error *error) {
    (void)error;
    if (event->kind == FP4_EVENT_ROW)
        fp4_outlook_add(context, &event->outcome);
    return FP4_OK;
}

static int run_one(const fp4_sweep_options *asked, fp4_problem problem, int times,
                   fp4_sweep_series *series, fp4_error *error) {
    fp4_sweep_options *options = malloc(sizeof *options);
    if (!options) {
        fp4_fail(error, FP4_NO_MEMORY, "out of memory");
        return FP4_EXIT_BAD_INPUT;
    }
    memcpy(options, asked, sizeof *options);
    int exit_status = FP4_EXIT_BAD_INPUT;
    if (series->rows.count > 0)
        printf("\n");
    if (apply_defaults(&options->sweep.request, problem, times, error) == FP4_OK)
        exit_status = fp4_sweep_execute(options, series, error);
    free(options);
    return exit_status;
}

static int run_both(const fp4_sweep_options *options, const char *python, fp4_outlook *outlook,
                    fp4_error *error) {
    const char *const worker[] = {python, "-u", "-m", "fp4lab.submission.worker", NULL};
    fp4_sweep_series series = {.worker = worker, .listener = {take_row, outlook}};
    int checked = FP4_EXIT_OK, timed = FP4_EXIT_OK;
    if (is_wanted(options, "check"))
        checked = run_one(options, outlook->problem, 0, &series, error);
    if (is_wanted(options, "bench") && checked != FP4_EXIT_BAD_INPUT &&
        !options->sweep.request.submission.is_interpreted)
        timed = run_one(options, outlook->problem, 1, &series, error);
    fp4_rows_free(&series.rows);
    if (is_wanted(options, "check") && checked != FP4_EXIT_BAD_INPUT && timed != FP4_EXIT_BAD_INPUT)
        printf("%s\n", fp4_outlook_describe(outlook).text);
    return checked > timed ? checked : timed;
}

/* argv[1] is the Python that has the package. */
static int run(int argc, char **argv, fp4_error *error) {
    fp4_sweep_options *options = NULL;
    fp4_problem problem = 0;
    fp4_outlook outlook;
    int exit_status = FP4_EXIT_BAD_INPUT;
    const char *python = argv[1];
    if (argc < 2 || python[0] != '/') {
        fp4_fail(error, FP4_INVALID, "a submission is run by 'python -m fp4lab.submission'");
        return exit_status;
    }
    argv[1] = argv[0];
    if (fp4_sweep_options_parse(argc - 1, argv + 1, FP4_MODE_SUBMISSION, &options, error) ==
            FP4_OK &&
        resolve(options, &problem, error) == FP4_OK &&
        fp4_outlook_start(&outlook, problem, error) == FP4_OK)
        exit_status = run_both(options, python, &outlook, error);
    free(options);
    return exit_status;
}

static const char help[] =
    "usage: python -m fp4lab.submission FILE [OPTIONS]\n\n"
    "Checks and times a GPU MODE submission, and says whether it would pass its leaderboard.\n"
    "Without a GPU it is only checked, on small shapes, in Triton's interpreter or on a model of\n"
    "the MI355X. A FAIL gives exit status 1.\n\n"
    "  --problem NAME       mxfp4-mm, nvfp4-dual or nvfp4-gemm, or the leaderboard's name\n"
    "                       (default: as the file's line '#!POPCORN leaderboard NAME' says)\n"
    "  --name NAME          in the results (default: the file's); peer_NAME is shown as a peer\n"
    "  --target NAME        a card such as hopper, interpreter, or cpu to time it there\n"
    "  --only check|bench   leave the other out\n"
    "  --suite NAME|FILE    in place of the leaderboard's shapes; or --shape MxNxK[xL]\n"
    "  --data KIND          default: every kind to check, and contest to time\n"
    "  --protocol NAME      stream, single or chained (default: the first two)\n"
    "  --variant GLOB       built-in variants to run beside it, interleaved\n"
    "  --csv FILE           also write the rows there, for 'fp4lab report'\n"
    "  --timeout SECONDS    after which a call, with its compiling, counts as hung (default 120)\n"
    "  --wrap-casts         in the interpreter, a negative float cast to an unsigned integer\n"
    "                       wraps, as on gfx950, and does not give 0, as on NVIDIA\n"
    "  --seed, --seconds, --no-guards, --no-diagnose and --save-failures are as for check and\n"
    "  bench\n\n"
    "example: python -m fp4lab.submission submission.py --problem mxfp4-mm --csv mine.csv\n";

const fp4_command fp4_cmd_submission = {"submission", NULL, help, run};

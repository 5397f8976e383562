/* The options that list, check, bench, tune, run and submission share. */
#ifndef FP4_EXPERIMENTS_CLI_SWEEP_OPTIONS_H
#define FP4_EXPERIMENTS_CLI_SWEEP_OPTIONS_H

#include <stdio.h>

#include "experiments/cli/file_command.h"
#include "experiments/harness/sweep/sweep.h"

typedef enum fp4_sweep_mode {
    FP4_MODE_LIST,
    FP4_MODE_CHECK,
    FP4_MODE_BENCH,
    FP4_MODE_TUNE,
    FP4_MODE_RUN,
    FP4_MODE_SUBMISSION
} fp4_sweep_mode;

/* In seconds. A submission's first call may compile and tune. */
static inline double fp4_default_timeout(fp4_sweep_mode mode) {
    return mode == FP4_MODE_SUBMISSION ? 120 : 30;
}

/* As given, or NULL. */
typedef struct fp4_submission_options {
    const char *problem, *name, *target, *only;
} fp4_submission_options;

typedef struct fp4_sweep_options {
    fp4_sweep_mode mode;
    const char *csv;
    const char *tuning; /* the table that `auto` reads or tune writes, if any */
    double timeout;
    int in_process, is_strict;
    int suite_count;
    char suites[FP4_MAX_PATTERNS][FP4_MAX_PATH]; /* as given, so that no output replaces one */
    fp4_file_call operands;                      /* --a, --b and the options that go with them */
    const char *bias;
    int m_count; /* how many of the suite's items came from --m */
    fp4_submission_options submission;
    fp4_sweep sweep; /* the options fill its request */
} fp4_sweep_options;

/* The caller frees `*options`, even after a failure. */
fp4_status fp4_sweep_options_parse(int argc, char **argv, fp4_sweep_mode mode,
                                   fp4_sweep_options **options, fp4_error *error);

/* Prints the command that makes this row alone. */
void fp4_print_reproduction(FILE *to, const fp4_sweep_options *options, const fp4_outcome *outcome);

#define FP4_CASE_OPTIONS_HELP                                                                      \
    "  --seed N             of the input data (default 1)\n"                                       \
    "  --option NAME=V,...  rows for each value, in the problems that have that option\n"          \
    "  --out-type bf16      in the problems that would otherwise write f16\n"                      \
    "  --plugin LIB         add the variant that a shared library exports\n"                       \
    "  --csv FILE           also write the rows there\n"                                           \
    "  --timeout SECONDS    after which a kernel counts as hung (default 30)\n"                    \
    "  --in-process         no worker process: for debuggers and profilers\n"                      \
    "  --no-guards          allocate exact sizes: for compute-sanitizer, Valgrind and ASan\n"

#define FP4_TUNING_OPTION_HELP                                                                     \
    "  --tuning FILE        your tuning table, for auto (default: $FP4LAB_TUNING)\n"

#define FP4_SWEEP_OPTIONS_HELP                                                                     \
    "  --variant GLOB       such as 'mxfp4-mm/cpu/*' (default: all that have a device)\n"          \
    "  --suite NAME|FILE    contest, edges, another that 'fp4lab list' names, or a file of "       \
    "shapes\n"                                                                                     \
    "  --shape MxNxK[xL]    for every selected problem that takes it\n"                            \
    "  --data KIND          contest, outliers, wide, special, narrow, or all\n"                    \
    "  --config NAME=V,...  one row for each combination, in the variants that have NAME\n"        \
    "  --strict             exit with 1, not just warn, if a --variant or --plugin ran nothing\n"  \
    "  --all-configs        every choice of every other parameter\n" FP4_TUNING_OPTION_HELP        \
        FP4_CASE_OPTIONS_HELP

#define FP4_OWN_DATA_HELP                                                                          \
    "In place of shapes and data, your own operands, named as for 'fp4lab gemm':\n"                \
    "  --b X|Q [--b2 X|Q]   the weights; their format and count decide the problem\n"              \
    "  --a X|Q              the activations\n"                                                     \
    "  --m M,...            or heavy-tailed ones with these numbers of rows (default 16)\n"        \
    "  --recipe none        A stays as it is, for the weight-only problems\n"                      \
    "  --bias X             [N]; it implies those too\n"                                           \
    "  --recipe, --format, --a-layout, --b-layout and the tensor scales are as for gemm\n"

#endif

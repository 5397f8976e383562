#include <string.h>

#include "experiments/cli/command.h"
#include "experiments/cli/options.h"
#include "experiments/report/accuracy.h"
#include "support/output.h"

enum { NAME, SEED, CSV, OPTION_COUNT };

typedef struct request {
    const char *given[OPTION_COUNT];
    const char *weights;
    uint64_t seed;
} request;

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    request *asked = context;
    if (option == FP4_OPERAND && asked->weights)
        return fp4_fail(error, FP4_INVALID, "unexpected argument '%s'", value);
    if (option == NAME &&
        (!*value || strcmp(value, "normal") == 0 || strcmp(value, "heavy-tailed") == 0))
        return fp4_fail(error, FP4_INVALID, "'%s' cannot name the weights", value);
    *(option == FP4_OPERAND ? &asked->weights : &asked->given[option]) = value;
    return option == SEED ? fp4_option_whole(value, UINT64_MAX, &asked->seed, error) : FP4_OK;
}

static fp4_status measure(int argc, char **argv, fp4_error *error) {
    static const fp4_option options[] = {[NAME] = {"--name", FP4_OPTION_ONCE},
                                         [SEED] = {"--seed", FP4_OPTION_ONCE},
                                         [CSV] = {"--csv", FP4_OPTION_ONCE}};
    request asked = {.given = {[NAME] = "weights"}, .seed = 1};
    fp4_accuracy accuracy = {0};
    FP4_TRY(fp4_options_parse(argc, argv, options, OPTION_COUNT, take, &asked, error));
    if (asked.given[CSV])
        FP4_TRY(fp4_output_check(asked.given[CSV], (const char *[]){asked.weights, NULL}, error));
    FP4_TRY(fp4_accuracy_add_random(&accuracy, asked.seed, error));
    if (asked.weights) {
        fp4_progress progress = fp4_progress_start(stderr, "passes over a matrix");
        fp4_status status =
            fp4_accuracy_add_weights(&accuracy, asked.weights, asked.given[NAME], &progress, error);
        fp4_progress_clear(&progress);
        FP4_TRY(status);
    }
    if (asked.given[CSV])
        FP4_TRY(fp4_accuracy_write(asked.given[CSV], &accuracy, error));
    fp4_accuracy_table(&accuracy, &(fp4_page){.markdown = stdout});
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    return measure(argc, argv, error) == FP4_OK ? FP4_EXIT_OK : FP4_EXIT_BAD_INPUT;
}

const fp4_command fp4_cmd_accuracy = {
    "accuracy", "measure the error of every recipe on random values and on real weights",
    "usage: fp4lab accuracy [WEIGHTS] [--name LABEL] [--seed N] [--csv FILE]\n\n"
    "WEIGHTS is a float tensor, or a checkpoint, which stands for all its float matrices.\n"
    "'fp4lab report DIR' plots DIR/" FP4_ACCURACY_FILE ".\n\n"
    "  --name LABEL   of the weights, in tables and plots\n"
    "  --seed N       of the normal and heavy-tailed values (default 1)\n\n"
    "example: fp4lab accuracy model.safetensors --name my-model --csv accuracy.csv\n",
    run};

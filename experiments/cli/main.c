/* The fp4lab command: finds the subcommand, and prints help and errors for all of them. */
#include <stdio.h>
#include <string.h>

#include "experiments/cli/command.h"
#include "experiments/results/stamp.h"

static int asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static void print_usage(FILE *to) {
    (void)fputs("usage: fp4lab COMMAND [OPTIONS]\n       fp4lab --version\n\n", to);
    for (const fp4_command *const *command = fp4_commands; *command; command++)
        if ((*command)->summary)
            (void)fprintf(to, "  %-11s %s\n", (*command)->name, (*command)->summary);
    (void)fputs("\n'fp4lab COMMAND --help' gives its options and an example.\n", to);
}

static int dispatch(int argc, char **argv, fp4_error *error) {
    for (const fp4_command *const *command = fp4_commands; *command; command++) {
        if (strcmp(argv[0], (*command)->name) != 0)
            continue;
        for (int i = 1; i < argc; i++) {
            if (asks_for_help(argv[i])) {
                (void)fputs((*command)->help, stdout);
                return FP4_EXIT_OK;
            }
        }
        return (*command)->run(argc, argv, error);
    }
    fp4_fail(error, FP4_INVALID, "unknown command '%s'; 'fp4lab --help' lists them", argv[0]);
    return FP4_EXIT_BAD_INPUT;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return FP4_EXIT_BAD_INPUT;
    }
    char flag[] = "--help";
    if (strcmp(argv[1], "help") == 0 && argc > 2) {
        argv[1] = argv[2];
        argv[2] = flag;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return FP4_EXIT_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("fp4lab %s (commit %s)\n", fp4_build_version(), fp4_build_commit());
        return FP4_EXIT_OK;
    }
    fp4_error error = {""};
    int exit_status = dispatch(argc - 1, argv + 1, &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && exit_status != FP4_EXIT_BAD_INPUT) {
        fp4_fail(&error, FP4_IO_ERROR, "cannot write to standard output");
        exit_status = FP4_EXIT_BAD_INPUT;
    }
    if (exit_status == FP4_EXIT_BAD_INPUT)
        (void)fprintf(stderr, "fp4lab: %s\n", error.text);
    return exit_status;
}

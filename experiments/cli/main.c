/* The fp4lab command: finds the subcommand, and prints help and errors for all of them. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

static int run(int argc, char **argv, fp4_error *error) {
    static char flag[] = "--help";
    if (strcmp(argv[0], "help") == 0 && argc > 1) {
        argv[0] = argv[1];
        argv[1] = flag;
    }
    if (asks_for_help(argv[0]) || strcmp(argv[0], "help") == 0)
        print_usage(stdout);
    else if (strcmp(argv[0], "--version") == 0)
        printf("fp4lab %s (commit %s)\n", fp4_build_version(), fp4_build_commit());
    else
        return dispatch(argc, argv, error);
    return FP4_EXIT_OK;
}

/* The first file opened would take the number of a closed stream, and get what is printed. */
static fp4_status check_streams(fp4_error *error) {
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return fp4_fail(error, FP4_IO_ERROR,
                        "standard output is closed: send it to /dev/null instead");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return fp4_fail(error, FP4_IO_ERROR, "/dev/null: %s", strerror(errno));
    return FP4_OK;
}

static fp4_status flush_output(fp4_error *error) {
    errno = 0;
    if (ferror(stdout))
        (void)fputc('\n', stdout); /* stdio has forgotten the cause, so meet it again */
    if (fflush(stdout) == 0 && !ferror(stdout))
        return FP4_OK;
    return fp4_fail(error, FP4_IO_ERROR, "cannot write to standard output: %s",
                    strerror(errno ? errno : EIO));
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return FP4_EXIT_BAD_INPUT;
    }
    (void)signal(SIGXFSZ, SIG_IGN); /* so that a file-size limit is a write's error */
    fp4_error error = {""};
    int exit_status =
        check_streams(&error) == FP4_OK ? run(argc - 1, argv + 1, &error) : FP4_EXIT_BAD_INPUT;
    int has_cause = exit_status == FP4_EXIT_BAD_INPUT && *error.text;
    if (flush_output(has_cause ? NULL : &error) != FP4_OK)
        exit_status = FP4_EXIT_BAD_INPUT;
    if (exit_status == FP4_EXIT_BAD_INPUT)
        (void)fprintf(stderr, "fp4lab: %s\n", error.text);
    return exit_status;
}

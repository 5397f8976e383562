/* A subcommand of fp4lab. Each experiments/cli/cmd_<name>.c defines `fp4_cmd_<name>`, and the
 * build lists them. */
#ifndef FP4_EXPERIMENTS_CLI_COMMAND_H
#define FP4_EXPERIMENTS_CLI_COMMAND_H

#include "support/status.h"

enum { FP4_EXIT_OK = 0, FP4_EXIT_MISMATCH = 1, FP4_EXIT_BAD_INPUT = 2 };

typedef struct fp4_command {
    const char *name;
    const char *summary; /* one line; NULL hides the command */
    const char *help;    /* usage, options and an example */
    /* argv[0] is the command's name. With FP4_EXIT_BAD_INPUT, `error` is printed as one line. */
    int (*run)(int argc, char **argv, fp4_error *error);
} fp4_command;

extern const fp4_command *const fp4_commands[]; /* ends with NULL */

#endif

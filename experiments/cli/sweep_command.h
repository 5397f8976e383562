/* The body of check, bench and run. */
#ifndef FP4_EXPERIMENTS_CLI_SWEEP_COMMAND_H
#define FP4_EXPERIMENTS_CLI_SWEEP_COMMAND_H

#include "experiments/cli/command.h"
#include "experiments/cli/sweep_options.h"

/* Returns the exit status. */
int fp4_sweep_command(int argc, char **argv, fp4_sweep_mode mode, fp4_error *error);

#endif

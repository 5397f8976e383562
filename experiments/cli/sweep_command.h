/* The body of check, bench and run. */
#ifndef FP4_EXPERIMENTS_CLI_SWEEP_COMMAND_H
#define FP4_EXPERIMENTS_CLI_SWEEP_COMMAND_H

#include "experiments/cli/command.h"
#include "experiments/cli/sweep_options.h"

/* What the sweeps of one command share. The caller frees the rows. */
typedef struct fp4_sweep_series {
    const char *const *worker; /* as for fp4_sweep_supervise */
    fp4_observer listener;     /* optional; it gets every event */
    fp4_rows rows;             /* of all sweeps so far, which the CSV file holds */
} fp4_sweep_series;

/* Runs or tunes in this process, with this build's variants and the request's plugins. */
fp4_status fp4_sweep_run_installed(fp4_sweep *sweep, const fp4_observer *observer,
                                   fp4_error *error);

/* Both return the exit status. */
int fp4_sweep_execute(fp4_sweep_options *options, fp4_sweep_series *series, fp4_error *error);
int fp4_sweep_command(int argc, char **argv, fp4_sweep_mode mode, fp4_error *error);

#endif

#include <limits.h>
#include <stddef.h>

#include "experiments/cli/options.h"
#include "experiments/cli/sweep_command.h"
#include "experiments/harness/sweep/worker.h"

static fp4_status run_installed(const void *context, fp4_sweep *sweep, const fp4_observer *observer,
                                fp4_error *error) {
    (void)context;
    return fp4_sweep_run_installed(sweep, observer, error);
}

static fp4_status serve(int argc, char **argv, fp4_error *error) {
    uint64_t memory = 0, events = 0;
    if (argc != 3)
        return fp4_fail(error, FP4_INVALID, "only check, bench, tune and run can start a worker");
    FP4_TRY(fp4_option_whole(argv[1], INT_MAX, &memory, error));
    FP4_TRY(fp4_option_whole(argv[2], INT_MAX, &events, error));
    return fp4_worker_serve((int)memory, (int)events, run_installed, NULL, error);
}

static int run(int argc, char **argv, fp4_error *error) {
    return serve(argc, argv, error) == FP4_OK ? FP4_EXIT_OK : FP4_EXIT_BAD_INPUT;
}

const fp4_command fp4_cmd_worker = {
    "worker", NULL,
    "The process in which check, bench, tune and run call kernels. They start it.\n", run};

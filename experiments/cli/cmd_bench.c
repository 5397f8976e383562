#include "experiments/cli/sweep_command.h"

static int run(int argc, char **argv, fp4_error *error) {
    return fp4_sweep_command(argc, argv, FP4_MODE_BENCH, error);
}

static const char help[] =
    "usage: fp4lab bench [OPTIONS]\n\n"
    "Times the variants in turn and checks what the timed calls wrote: by default, the contest\n"
    "suite on contest data. The first six options may repeat, or take commas. A FAIL gives exit\n"
    "status 1.\n\n"
    "  --protocol NAME      stream (default): calls back to back; single: one, on a cold cache;\n"
    "                       chained: each behind a kernel that writes its activations"
    "\n" FP4_SWEEP_OPTIONS_HELP
    "  --seconds S          the time after which a noisy row stops sampling (default 0.02)\n"
    "\n" FP4_OWN_DATA_HELP "\n"
    "example: fp4lab bench --variant 'mxfp4-mm/*' --suite contest --csv times.csv\n";

const fp4_command fp4_cmd_bench = {
    "bench", "time kernels beside their peers and the device's floor", help, run};

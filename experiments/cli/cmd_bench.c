#include "experiments/cli/sweep_command.h"

static int run(int argc, char **argv, fp4_error *error) {
    return fp4_sweep_command(argc, argv, FP4_MODE_BENCH, error);
}

const fp4_command fp4_cmd_bench = {
    "bench", "time kernels beside their peers and the device's floor",
    "usage: fp4lab bench [OPTIONS]\n\n"
    "Times the variants in turn and checks what the timed calls wrote: by default, the contest\n"
    "suite on contest data. The first five options may repeat, or take commas. Exits with 1 after\n"
    "a FAIL.\n\n"
    "  --protocol NAME      stream (default): back-to-back calls; single: one call on a cold "
    "cache\n" FP4_SWEEP_OPTIONS_HELP
    "  --seconds S          the most time to spend sampling one row (default 0.02)\n\n"
    "example: fp4lab bench --variant 'mxfp4-mm/*' --suite contest --csv times.csv\n",
    run};

#include "experiments/cli/sweep_command.h"

static int run(int argc, char **argv, fp4_error *error) {
    return fp4_sweep_command(argc, argv, FP4_MODE_CHECK, error);
}

static const char help[] =
    "usage: fp4lab check [OPTIONS]\n\n"
    "Gives each variant a verdict on each shape and kind of data: by default, the edges suite on\n"
    "every kind. The first five options may repeat, or take commas. A FAIL gives exit status 1.\n"
    "\n" FP4_SWEEP_OPTIONS_HELP
    "  --save-failures DIR  keep the operands and the output of the first 20 failures there\n"
    "  --no-diagnose        do not look for the cause of a wrong output\n"
    "\n" FP4_OWN_DATA_HELP "\n"
    "example: fp4lab check --variant 'mxfp4-mm/cpu/*' --shape 4x2880x512 --data contest,wide\n";

const fp4_command fp4_cmd_check = {"check", "run kernels against the exact reference", help, run};

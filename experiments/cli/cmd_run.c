#include "experiments/cli/sweep_command.h"

static int run(int argc, char **argv, fp4_error *error) {
    return fp4_sweep_command(argc, argv, FP4_MODE_RUN, error);
}

const fp4_command fp4_cmd_run = {
    "run", "check one kernel once, and save its operands and output",
    "usage: fp4lab run --variant NAME --shape MxNxK[xL] -o DIR [OPTIONS]\n\n"
    "Writes the output as DIR/c.npy, even if it is wrong, and the operands as the prefixes DIR/a,\n"
    "DIR/b and DIR/b2. A bf16 A is DIR/a.npy, and a bias DIR/bias.npy.\n\n"
    "  --data KIND          contest (default), outliers, wide, special or narrow\n"
    "  --config NAME=V      may repeat\n" FP4_TUNING_OPTION_HELP FP4_CASE_OPTIONS_HELP
    "\n" FP4_OWN_DATA_HELP "\n"
    "example: fp4lab run --variant mxfp4-mm/cpu/auto --shape 4x2880x512 -o case\n",
    run};

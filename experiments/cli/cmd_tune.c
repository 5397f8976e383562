#include "experiments/cli/sweep_command.h"

static int run(int argc, char **argv, fp4_error *error) {
    return fp4_sweep_command(argc, argv, FP4_MODE_TUNE, error);
}

static const char help[] =
    "usage: fp4lab tune [OPTIONS]\n\n"
    "Searches the numbered variants and their configurations for the fastest on each shape,\n"
    "checks it on every kind of data, and enters it in a tuning table for auto. Other entries\n"
    "stay. A FAIL gives exit status 1. --csv gets every row that was tried.\n\n"
    "  -o, --tuning FILE    the table (default: $FP4LAB_TUNING, or else tuning.csv); in a\n"
    "                       folder, each device has its own\n"
    "  --seconds S          of timing for each shape (default 3)\n"
    "  --variant GLOB       such as '*/hopper/*' (default: all that have a device)\n"
    "  --suite NAME|FILE    contest (default), contest-tests, edges, llm, or a file of shapes\n"
    "  --shape MxNxK[xL]    for every selected problem that takes it\n"
    "  --config NAME=V,...  search only these values of NAME\n"
    "  --data KIND          the one to time on (default contest)\n"
    "  --protocol NAME      stream (default), single or chained; several give their geometric mean"
    "\n" FP4_CASE_OPTIONS_HELP "\n" FP4_OWN_DATA_HELP "\n"
    "example: fp4lab tune --variant 'mxfp4-mm/hopper/*' --shape 8x5760x2880 -o mine.csv\n";

const fp4_command fp4_cmd_tune = {"tune", "find the fastest configuration for each shape, for auto",
                                  help, run};

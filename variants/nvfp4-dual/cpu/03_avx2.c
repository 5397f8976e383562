/* The same tiles, with the codes multiplied as bytes: a block of 16 against 8 columns is 4
 * multiplies and their adds. Takes any shape on a CPU with AVX2. */
#include "kernels/cpu/steps.h"

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    return fp4_cpu_plan_tiles(plan, FP4_AVX2, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/cpu/03_avx2",
    .idea = "multiply the codes as bytes, 32 at a time, with AVX2",
    .plan = plan,
    .launch = fp4_cpu_launch_tiles,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "02_tiles",
    .kernel = "kernels/cpu/tiled.c: multiply_tile",
};

/* Tiles: codes are unpacked once for many outputs, block dot products are 16-bit vector sums,
 * and the blocks are added in f64 with a proven error, so that only close calls need wide
 * integers. Both products share the unpacked A, and the gate is the epilogue. Portable C;
 * takes any shape. */
#include "kernels/cpu/steps.h"

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    return fp4_cpu_plan_tiles(plan, FP4_PORTABLE, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/cpu/02_tiles",
    .idea = "tiles of integer block products, added in f64 with a proven error",
    .plan = plan,
    .launch = fp4_cpu_launch_tiles,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "01_plain",
    .kernel = "kernels/cpu/tiled.c: multiply_tile",
};

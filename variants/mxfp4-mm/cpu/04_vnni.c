/* The same tiles, with the multiply and the add in one instruction: a block of 32 against 16
 * columns is 8 of them. Takes any shape on a CPU with AVX-512 VNNI. */
#include "kernels/cpu/steps.h"

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    return fp4_cpu_plan_tiles(plan, FP4_AVX512_VNNI, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cpu/04_vnni",
    .idea = "multiply and add 64 bytes in one instruction, with AVX-512 VNNI",
    .plan = plan,
    .launch = fp4_cpu_launch_tiles,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "03_avx2",
    .kernel = "kernels/cpu/tiled.c: multiply_tile",
};

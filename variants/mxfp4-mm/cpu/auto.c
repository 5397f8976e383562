/* The last step that this CPU can run, which is the fastest on every shape. fp4_gemm makes
 * the same choice. */
#include "kernels/cpu/steps.h"

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    return fp4_cpu_plan_tiles(plan, fp4_isa_best(), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cpu/auto",
    .idea = "the widest instructions that this CPU has",
    .plan = plan,
    .launch = fp4_cpu_launch_tiles,
};

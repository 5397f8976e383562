/* The tokens are sorted by expert, and each expert's two products are summed in f64 with a proven
 * error. The rare value that this leaves between two bf16 is summed again in wide integers. */
#include "kernels/cpu/moe.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-moe/cpu/01_grouped",
    .idea = "the exact layer, an expert to a thread, in f64 with a proven error",
    .plan = fp4_cpu_plan_moe,
    .launch = fp4_cpu_launch_moe,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .kernel = "reference/moe/layer.c: run_batch",
};

/* Packed weights have 16 columns side by side at each k. So they dequantize in whole vectors, into
 * panels that are ready for outer products, and no sum goes across a vector's lanes. */
#include "kernels/cpu/packed_steps.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-w4a16/cpu/03_packed",
    .idea = "dequantize packed weights in vectors, into panels for outer products",
    .parameters = {FP4_CPU_VECTOR_BITS},
    .plan = fp4_cpu_plan_linear_packed,
    .launch = fp4_cpu_launch_linear_packed,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "02_patches",
    .kernel = "kernels/cpu/panel_loops.h: add_panels",
};

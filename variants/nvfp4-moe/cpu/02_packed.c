/* Both products run on the panels of nvfp4-w4a16's 03_packed. Gate and up rows alternate in the
 * packed layout, so a strip gives whole values of h. A thread then takes some columns of y through
 * all experts, and needs no lock. */
#include "kernels/cpu/packed_steps.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-moe/cpu/02_packed",
    .idea = "dequantize packed experts in vectors, into panels for outer products",
    .parameters = {FP4_CPU_VECTOR_BITS},
    .plan = fp4_cpu_plan_moe_packed,
    .launch = fp4_cpu_launch_moe_packed,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .builds_on = "01_grouped",
    .kernel = "kernels/cpu/moe_packed.c: find_hidden",
};

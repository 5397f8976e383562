/* A yardstick: OpenBLAS with the same number of threads, on operands dequantized to f32
 * beforehand. A is quantized beforehand too, so only the product and the rounding to bf16 are
 * timed. It sums in f32, so it is not exact in general. */
#include "kernels/cpu/steps.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cpu/peer_openblas",
    .idea = "OpenBLAS's sgemm on operands dequantized beforehand, untimed",
    .plan = fp4_cpu_plan_sgemm,
    .launch = fp4_cpu_launch_sgemm,
    .prepare = fp4_cpu_prepare_sgemm,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

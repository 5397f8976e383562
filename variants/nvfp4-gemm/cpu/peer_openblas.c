/* A yardstick: OpenBLAS with the same number of threads, on operands dequantized to f32
 * beforehand. The product, the factor and the rounding are timed. It sums in f32, so it is
 * not exact in general. */
#include "kernels/cpu/steps.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/cpu/peer_openblas",
    .idea = "OpenBLAS's sgemm on operands dequantized beforehand, untimed",
    .plan = fp4_cpu_plan_sgemm,
    .launch = fp4_cpu_launch_sgemm,
    .prepare = fp4_cpu_prepare_sgemm,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

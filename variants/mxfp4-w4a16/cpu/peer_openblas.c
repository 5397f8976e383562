/* A yardstick: OpenBLAS with the same number of threads, on operands widened to f32 beforehand. It
 * sums in f32, so it is neither exact nor invariant. */
#include "kernels/cpu/steps.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/cpu/peer_openblas",
    .idea = "OpenBLAS's sgemm on weights dequantized beforehand, untimed",
    .plan = fp4_cpu_plan_linear_sgemm,
    .launch = fp4_cpu_launch_linear_sgemm,
    .prepare = fp4_cpu_prepare_linear_sgemm,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

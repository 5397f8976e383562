/* A yardstick, not a solution: cuBLAS on operands that are in 16 bits, as one GEMM into f32 and a
 * gate kernel. Expanding them is not timed. */
#include "kernels/hopper/gemm/expanded.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/peer_cublas",
    .idea = "cuBLAS on operands dequantized beforehand, untimed",
    .plan = fp4_plan_expanded_before,
    .launch = fp4_launch_expanded_before,
    .prepare = fp4_prepare_expanded,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

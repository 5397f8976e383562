/* A yardstick, not a solution: cuBLASLt on weights that are in bf16. Dequantizing them is not
 * timed. */
#include "kernels/hopper/weight_only/peers.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-w4a16/hopper/peer_cublas",
    .idea = "cuBLAS on weights dequantized beforehand, untimed",
    .plan = fp4_plan_linear_dequantized,
    .launch = fp4_launch_linear_dequantized,
    .prepare = fp4_prepare_linear_dequantized,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

/* The whole problem without an FP4 kernel: dequantizes B to bf16, then calls cuBLASLt. */
#include "kernels/hopper/weight_only/peers.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-w4a16/hopper/peer_dequant_cublas",
    .idea = "dequantize in every call, then cuBLAS",
    .plan = fp4_plan_linear_dequantizing,
    .launch = fp4_launch_linear_dequantizing,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

/* The whole problem without an FP4 kernel. Dequantizes both operands, then calls cuBLAS. */
#include "kernels/hopper/gemm/expanded.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/peer_dequant_cublas",
    .idea = "dequantize in every call, then cuBLAS",
    .plan = fp4_plan_expanding,
    .launch = fp4_launch_expanding,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

/* The whole problem without an FP4 kernel. Dequantizes both operands, then calls cuBLAS. */
#include "kernels/hopper/expanded.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/peer_dequant_cublas",
    .idea = "dequantize in every call, then cuBLAS",
    .plan = fp4_plan_expanding,
    .launch = fp4_launch_expanding,
};

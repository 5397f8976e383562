/* The whole problem without an FP4 kernel. Quantizes A and dequantizes B to bf16, then calls
 * cuBLAS. */
#include "kernels/hopper/gemm/expanded.h"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/peer_dequant_cublas",
    .idea = "dequantize in every call, then cuBLAS",
    .plan = fp4_plan_expanding,
    .launch = fp4_launch_expanding,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

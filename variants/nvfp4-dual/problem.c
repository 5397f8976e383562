/* GPU MODE's nvfp4_dual_gemm, with optional factors. */
#include "variants/buffers.h"

const fp4_descriptor fp4_nvfp4_dual_problem = {
    .id = FP4_NVFP4_DUAL,
    .info = {"nvfp4-dual", FP4_NVFP4, FP4_F16, .products = 2},
    .summary = "silu(A B1^T) * (A B2^T), all in NVFP4",
    .k_multiple = 64,
    .has_batches = 1,
    .buffers = {FP4_NVFP4_A, FP4_NVFP4_B(0, "b"), FP4_NVFP4_B(1, "b2"), FP4_NVFP4_FACTORS, FP4_C},
};

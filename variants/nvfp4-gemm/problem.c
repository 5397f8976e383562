/* GPU MODE's nvfp4_gemm, with optional factors. */
#include "variants/buffers.h"

const fp4_descriptor fp4_nvfp4_gemm_problem = {
    .id = FP4_NVFP4_GEMM,
    .info = {"nvfp4-gemm", FP4_NVFP4, FP4_F16, .products = 1},
    .summary = "A B^T, both in NVFP4",
    .k_multiple = 64,
    .has_batches = 1,
    .buffers = {FP4_NVFP4_A, FP4_NVFP4_B(0, "b"), FP4_NVFP4_FACTORS, FP4_C},
};

#include "variants/weight_only.h"

const fp4_descriptor fp4_nvfp4_w4a16_problem = {
    .id = FP4_NVFP4_W4A16,
    .info = {"nvfp4-w4a16", FP4_NVFP4, FP4_BF16, .products = 1},
    .summary = "bf16 A, as it is, times NVFP4 weights, with factors and a bias",
    .k_multiple = 16,
    .plain_is_redundant = 1,
    .keeps_activations = 1,
    .args_bytes = sizeof(fp4_linear_args),
    .options = {FP4_INVARIANT_OPTION},
    .buffers = {FP4_WEIGHT_ONLY_BUFFERS},
};

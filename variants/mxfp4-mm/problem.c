/* GPU MODE's amd-mxfp4-mm. */
#include "variants/buffers.h"

const fp4_descriptor fp4_mxfp4_mm_problem = {
    .id = FP4_MXFP4_MM,
    .info = {"mxfp4-mm", FP4_MXFP4, FP4_BF16, .products = 1},
    .summary = "bf16 A, quantized by mx-even, times MXFP4 weights",
    .k_multiple = 64,
    .plain_is_redundant = 1,
    .buffers = {FP4_BF16_A,
                FP4_PLAIN_B(0, "b"),
                {FP4_ARG(b[0].shuffled_data), FP4_WEIGHT, FP4_READS_SHUFFLED_B, FP4_HOLDS_BYTES,
                 fp4_b_codes, .layout = &fp4_as_aiter_weight,
                 .source = offsetof(fp4_args, b[0].data)},
                {FP4_ARG(b[0].shuffled_scales), FP4_WEIGHT, FP4_READS_SHUFFLED_B, FP4_HOLDS_BYTES,
                 fp4_b_scales, .layout = &fp4_as_aiter_scales,
                 .source = offsetof(fp4_args, b[0].scales)},
                FP4_C},
};

#include "variants/moe.h"

const fp4_descriptor fp4_nvfp4_moe_problem = {
    .id = FP4_NVFP4_MOE,
    .info = {"nvfp4-moe", FP4_NVFP4, FP4_BF16, .products = 2},
    .summary = "the NVFP4 experts of one layer, given the routing; a shape is tokens x I x H x E",
    .k_multiple = 16,
    FP4_MOE_DESCRIPTOR(FP4_SILU),
};

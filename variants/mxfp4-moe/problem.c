#include "variants/moe.h"

const fp4_descriptor fp4_mxfp4_moe_problem = {
    .id = FP4_MXFP4_MOE,
    .info = {"mxfp4-moe", FP4_MXFP4, FP4_BF16, .products = 2},
    .summary = "the MXFP4 experts of one layer, given the routing; a shape is tokens x I x H x E",
    .k_multiple = 32,
    FP4_MOE_DESCRIPTOR(FP4_GPT_OSS),
};

#include "experiments/problems/parts/moe.h"
#include "experiments/problems/parts/signatures.h"

const fp4_testbench fp4_mxfp4_moe_testbench = {
    .problem = FP4_MXFP4_MOE,
    .generate = fp4_moe_generate,
    .judge = &fp4_experts_judge,
    .signature = &fp4_experts_signature,
    .save = fp4_moe_save_factors,
};

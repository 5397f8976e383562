#include "experiments/problems/parts/linear.h"
#include "experiments/problems/parts/signatures.h"

const fp4_testbench fp4_mxfp4_w4a16_testbench = {
    .problem = FP4_MXFP4_W4A16,
    .generate = fp4_linear_generate,
    .judge = &fp4_weight_only_judge,
    .signature = &fp4_weight_only_signature,
    .load = fp4_linear_files_load,
    .fill = fp4_linear_files_fill,
    .save = fp4_linear_save_factors,
};

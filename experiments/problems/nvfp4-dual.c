#include "experiments/problems/parts/nvfp4.h"
#include "experiments/problems/parts/signatures.h"

static void draw_contest(fp4_drawn_row *row) {
    fp4_draw_codes(row, 0xB);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++)
        row->scales[i] = fp4_e4m3_round((float)fp4_random_below(&row->random, 1 << 24) * 0x1p-24F);
}

static fp4_status generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error) {
    return fp4_nvfp4_generate(inputs, kind, draw_contest, draw, error);
}

static const fp4_contest contest = FP4_NVFP4_CONTEST("nvfp4_dual_gemm");

const fp4_testbench fp4_nvfp4_dual_testbench = {
    .problem = FP4_NVFP4_DUAL,
    .generate = generate,
    .judge = &fp4_product_judge,
    .signature = &fp4_product_signature,
    .load = fp4_product_files_load,
    .fill = fp4_nvfp4_fill,
    .save = fp4_nvfp4_save_factors,
    .contest = &contest,
};

/* As test_reports.c: wrong addresses, and quantizers that encode wrongly. Where no cause is named,
 * the test holds that no wrong one is. */
#include <math.h>

#include "tests/diagnose/layer.h"

static fp4_linear layer(fp4_format format) {
    return normal_layer(format, 16, 256, 512, 3);
}

/* Each block of 16 rows takes a chunk of 32 rows' scales for its own. Zeros follow the last. */
Test(reports, flydsl_932_indexes_chunks_of_scales_by_the_block) {
    fp4_product right = {normal_layer(FP4_MXFP4, 1, 64, 256, 4).b,
                         {normal_layer(FP4_MXFP4, 1, 32, 256, 5).b},
                         0,
                         FP4_BF16};
    fp4_product seen = right;
    uint8_t scales[64][8] = {{0}};
    for (int64_t row = 0; row < 32; row++)
        memcpy(scales[row], right.a.scales + (row / 16 * 32 + row % 16) * 8, 8);
    seen.a.scales = scales[0];
    fp4_diagnosis found;
    FP4_REQUIRE_OK(fp4_diagnose_product(&(fp4_product_case){right, .got = exact_outputs(&seen)}, 1,
                                        &found, &error));
    expect_diagnosis(&found, "unknown", "3 tiles of 16x32");
}

static float without_the_new_bias(fp4_format format, uint8_t byte) {
    return fp4_scale_value(format, byte) * 0x1p-112F;
}

Test(reports, vllm_47315_widens_scales_by_a_shift_alone) {
    expect_of_kernel(layer(FP4_NVFP4), (defects){.scale_value = without_the_new_bias},
                     "constant-factor", "");
}

static uint8_t subnormal_as_normal(float largest, float tensor_scale, float *divisor) {
    uint8_t byte = fp4_e4m3_round(largest / (6 * tensor_scale));
    *divisor = (byte < 8 ? (float)(8 + byte) / 1024 : fp4_e4m3_value(byte)) * tensor_scale;
    return byte;
}

Test(reports, b12x_388_quantizes_by_misread_subnormal_scales) {
    fp4_floats x = layer(FP4_NVFP4).a;
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 32,
                        quantize_with(FP4_NVFP4, &x, 32, subnormal_as_normal).matrix,
                        "scale-decode", "misread: 2 as 0.00976562 for 0.00390625");
}

/* The scales of mx-even, with codes from `encode`. */
static fp4_matrix encoded_by(const fp4_floats *x, uint8_t (*encode)(float scaled)) {
    draft got = blank_draft(FP4_MXFP4, x->rows, x->cols);
    FP4_REQUIRE_OK(
        fp4_quantize(FP4_MX_EVEN, x, NULL, got.data, got.scales, &got.matrix, 1, &error));
    for (int64_t i = 0; i < x->rows * x->cols; i++)
        set_code(&got, 0, i,
                 encode(fp4_load(x->type, x->values, i) / fp4_e8m0_value(got.scales[i / 32])));
    return got.matrix;
}

static uint8_t at_least_each_midpoint(float scaled) {
    return fp4_e2m1_round(scaled * (1 + 0x1p-20F));
}

Test(reports, aiter_3992_rounds_every_midpoint_up) {
    fp4_floats x = layer(FP4_MXFP4).a;
    expect_of_quantizer(&x, FP4_MX_EVEN, 1, encoded_by(&x, at_least_each_midpoint), "tie-rule",
                        "away from zero");
}

static uint8_t subnormals_a_binade_low(float scaled) {
    return fp4_e2m1_round(fabsf(scaled) < 1 ? scaled / 2 : scaled);
}

Test(reports, tt_metal_51971_encodes_subnormals_a_binade_too_small) {
    fp4_floats x = layer(FP4_MXFP4).a;
    expect_of_quantizer(&x, FP4_MX_EVEN, 1, encoded_by(&x, subnormals_a_binade_low), "code-rule",
                        "become 0.5 from 0.5, 1 from 1, 1.5 from 1.25,");
}

static uint8_t halves_read_as_pairs(const fp4_matrix *b, int64_t row, int64_t k) {
    return plain_code(b, row, k / 32 * 32 + k % 32 / 2 + k % 2 * 16);
}

Test(reports, imp_567_reads_ggml_blocks_as_pairs) {
    expect_of_kernel(layer(FP4_MXFP4), (defects){.code = halves_read_as_pairs}, "nibble-order",
                     "ggml");
}

/* All codes and then all scales, read as blocks of 16 bytes of codes and a scale. */
static uint8_t byte_of_block(const fp4_matrix *b, int64_t block, int64_t byte) {
    int64_t at = 17 * block + byte, codes = b->rows * b->cols / 2;
    return at < codes ? b->data[at] : b->scales[at - codes];
}

static uint8_t code_of_block(const fp4_matrix *b, int64_t row, int64_t k) {
    return byte_of_block(b, (row * b->cols + k) / 32, k % 32 / 2) >> k % 2 * 4 & 15;
}

static uint8_t scale_of_block(const fp4_matrix *b, int64_t row, int64_t block) {
    return byte_of_block(b, row * b->cols / 32 + block, 16);
}

Test(reports, imp_58_reads_split_codes_and_scales_as_blocks_of_17_bytes) {
    expect_of_kernel(layer(FP4_MXFP4), (defects){code_of_block, .scale = scale_of_block}, "unknown",
                     "");
}

Test(reports, rocm_libraries_9982_leaves_the_columns_of_each_tile_riffled) {
    fp4_linear linear = layer(FP4_MXFP4);
    const uint16_t *right = defective_output(&linear, (defects){0});
    uint16_t got[16 * 256];
    for (int i = 0; i < 16 * 256; i++)
        got[i] = right[i / 128 * 128 + i % 2 * 64 + i % 128 / 2];
    expect_of_output(&linear, got, "misplaced", "column 1 has those of 64, 2 has those of 1,");
}

/* Each row runs on through the next, and the last through zeros. */
static const void *rows_in_pairs(const void *bytes, int64_t rows, int64_t row_bytes) {
    uint8_t *pairs = scratch_memory(2 * rows * row_bytes);
    for (int64_t row = 0; row < rows; row++)
        memcpy(pairs + 2 * row * row_bytes, (const uint8_t *)bytes + row * row_bytes,
               (size_t)((row + 1 < rows ? 2 : 1) * row_bytes));
    return pairs;
}

Test(reports, aiter_5261_splits_k_in_elements_but_steps_in_bytes) {
    fp4_linear linear = normal_layer(FP4_MXFP4, 16, 32, 2048, 3), seen = linear;
    seen.a.cols = seen.b.cols = 4096;
    seen.a.values = rows_in_pairs(linear.a.values, 16, 4096);
    seen.b.data = rows_in_pairs(linear.b.data, 32, 1024);
    seen.b.scales = rows_in_pairs(linear.b.scales, 32, 64);
    expect_of_output(&linear, defective_output(&seen, (defects){0}), "k-range", "runs on to 4095");
}

static uint8_t scale_as_in_blocked(const fp4_matrix *b, int64_t row, int64_t block) {
    return b->scales[fp4_layout_offset(FP4_BLOCKED, (fp4_extent){b->rows, b->cols / 32, 1}, row,
                                       block, 0)];
}

Test(reports, mslk_407_reads_plain_scales_as_blocked) {
    expect_of_kernel(layer(FP4_MXFP4), (defects){.scale = scale_as_in_blocked}, "scale-layout",
                     "layout blocked");
}

static float lower_half(float sum, float factor, float bias, int64_t row, int64_t col) {
    (void)row;
    return col < 128 ? sum * factor + bias : 0;
}

Test(reports, atlas_474_launches_tiles_of_128_that_store_64) {
    expect_of_kernel(layer(FP4_NVFP4), (defects){.epilogue = lower_half}, "unwritten",
                     "columns from 128 to 255");
}

static uint8_t offset_halved_twice(const fp4_matrix *b, int64_t row, int64_t k) {
    return plain_code(b, row, k / 256 * 128 + k % 256);
}

Test(reports, ptoas_1060_halves_the_offset_of_a_tile_of_codes_twice) {
    fp4_linear linear = layer(FP4_MXFP4);
    defects how = {.code = offset_halved_twice};
    fp4_probe probe;
    expect_of_kernel(linear, how, "unknown", "");
    FP4_REQUIRE_OK(fp4_probe_weights((fp4_dense){.linear = &linear},
                                     (fp4_dense_kernel){run_defective, &how}, &probe, &error));
    cr_assert_eq(probe.count, 1);
    expect_diagnosis(probe.faults, "weight-layout", "(0, 334) from (0, 206)");
}

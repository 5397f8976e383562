#include <math.h>

#include "tests/diagnose/layer.h"
#include "tests/files/support.h"

#define GAUSS GOLDEN "gauss-bf16/"

TestSuite(diagnose_quantizer, .init = shell_open, .fini = files_close);

static const char *expect_cause(const char *recipe, const char *got, const char *cause,
                                const char *words) {
    const char *account = expect_exit(
        strcmp(cause, "none") != 0,
        expand("diagnose --input " GAUSS "input.npy --recipe %s --got %s", recipe, got));
    EXPECT_TEXT(account, expand("cause: %s\n", cause));
    EXPECT_TEXT(account, words);
    return account;
}

Test(diagnose_quantizer, lists_the_recipes_that_give_a_tensor) {
    expect_cause("mx-even", GAUSS "mx-aiter", "none", "give it: mx-even mx-aiter\n");
    expect_cause("mx-even", GAUSS "mx-ceil", "scale-rule", "give it: mx-ceil\n");
    expect_cause("mx-floor", GAUSS "mx-ggml", "tie-rule", "toward zero");
    expect_cause("mx-rceil", GAUSS "mx-openai", "tie-rule", "away from zero");
    expect_cause("nv-torchao", GAUSS "nv-vllm", "scale-rule", "scales are those of nv-vllm");
}

Test(diagnose_quantizer, names_faults_in_the_bytes) {
    fp4_matrix right = golden_matrix("gauss-bf16", "mx-even");
    draft got = blank_draft(FP4_MXFP4, right.rows, right.cols);
    int64_t bytes = right.rows * right.cols / 2;
    memcpy(got.scales, right.scales, (size_t)bytes / 16);
    for (int64_t i = 0; i < bytes; i++)
        got.data[i] = (uint8_t)(right.data[i] << 4 | right.data[i] >> 4);
    write_matrix("@q", &got.matrix);
    expect_cause("mx-even", "@q", "nibble-order", "give it: none");
    memcpy(got.data, right.data, (size_t)bytes);
    for (int64_t i = 0; i < bytes / 16; i++)
        got.scales[i] = right.scales[i] < 127 ? 127 : right.scales[i];
    write_matrix("@q", &got.matrix);
    expect_cause("mx-even", "@q", "scale-rule", "saturates on NVIDIA");
    got.data[bytes - 1] ^= 1;
    write_matrix("@q", &got.matrix);
    expect_cause("mx-even", "@q", "unknown", "codes: 1,");
}

Test(diagnose_quantizer, names_a_wrong_tensor_scale) {
    fp4_matrix got = load_tensor(GAUSS "nv-vllm", NULL).matrix;
    got.tensor_scale.scaling = FP4_MULTIPLIES;
    write_matrix("@q", &got);
    expect_cause("nv-vllm", "@q", "global-scale", "inverted");
    got.tensor_scale.scaling = FP4_UNSCALED;
    write_matrix("@q", &got);
    expect_cause("nv-vllm", "@q", "global-scale", "dropped");
    SUCCEEDS("quantize " GAUSS "input.npy --recipe nv-vllm --tensor-scale 300 -o @q");
    expect_cause("nv-vllm", "@q", "global-scale", "no fault if it was calibrated");
    expect_cause("nv-vllm --tensor-scale 300", "@q", "none", "nv-vllm");
    REFUSES("it is nvfp4 [37, 256], but the recipe gives mxfp4",
            "diagnose --input " GAUSS "input.npy --recipe mx-even --got @q");
}

static uint8_t before_rounding_mx(float largest, float tensor_scale, float *divisor) {
    (void)tensor_scale;
    *divisor = largest / 6;
    return (uint8_t)(125 + ilogbf(largest));
}

static uint8_t before_rounding_nv(float largest, float tensor_scale, float *divisor) {
    *divisor = largest / 6;
    return fp4_e4m3_round(largest / 6 / tensor_scale);
}

static uint8_t without_clamp(float largest, float tensor_scale, float *divisor) {
    uint8_t byte = fp4_e4m3_round(largest / (6 * tensor_scale));
    *divisor = fp4_e4m3_value(byte) * tensor_scale;
    return byte;
}

static uint8_t rounded_down(float largest, float tensor_scale, float *divisor) {
    uint8_t byte = 0x7E;
    while (fp4_e4m3_value(byte) > largest / (6 * tensor_scale))
        byte--;
    *divisor = fp4_e4m3_value(byte) * tensor_scale;
    return byte;
}

Test(diagnose_quantizer, names_the_rules_for_scales_and_codes) {
    fp4_floats x = normal_layer(FP4_MXFP4, 12, 1, 96, 1).a;
    expect_of_quantizer(&x, FP4_MX_FLOOR, 1,
                        quantize_with(FP4_MXFP4, &x, 1, before_rounding_mx).matrix, "code-rule",
                        "before it was rounded");
    expect_of_quantizer(&x, FP4_NV_TORCHAO_GLOBAL, 0.01F,
                        quantize_with(FP4_NVFP4, &x, 0.01F, before_rounding_nv).matrix, "code-rule",
                        "before it was rounded");
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0.003F,
                        quantize_with(FP4_NVFP4, &x, 0.003F, rounded_down).matrix, "scale-rule",
                        "rounded down");
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 8e-4F,
                        quantize_with(FP4_NVFP4, &x, 8e-4F, without_clamp).matrix, "scale-rule",
                        "without a clamp");
    float midpoints[16] = {11.25F, 2.34375F, 4.6875F, 9.375F, 3.28125F, 6.5625F};
    x = (fp4_floats){FP4_F32, 1, 16, midpoints};
    expect_of_quantizer(&x, FP4_NV_TORCHAO, 1,
                        quantize_with(FP4_NVFP4, &x, 1, without_clamp).matrix, "code-rule",
                        "reciprocals");
}

static uint8_t off_by_block(float largest, float tensor_scale, float *divisor) {
    uint8_t byte = without_clamp(largest, tensor_scale, divisor);
    *divisor *= 1 + (float)(fp4_float_bits(largest) >> 16 & 3) / 4;
    return byte;
}

Test(diagnose_quantizer, fits_nothing_to_codes_that_are_no_function_of_value_and_scale) {
    fp4_floats x = normal_layer(FP4_NVFP4, 32, 1, 256, 1).a;
    draft got = quantize_with(FP4_NVFP4, &x, 0.01F, off_by_block);
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0.01F, got.matrix, "unknown", "");
    memset(got.data, 0, 32 * 256 / 2);
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0.01F, got.matrix, "unknown", "");
}

Test(diagnose_quantizer, fits_the_tensor_scale_that_it_used) {
    fp4_floats x = normal_layer(FP4_MXFP4, 12, 1, 96, 1).a;
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0.002F,
                        quantize_with(FP4_NVFP4, &x, 0.00731F, without_clamp).matrix,
                        "global-scale", "a tensor scale of 0.0073");
}

Test(diagnose_quantizer, names_a_slice_that_is_read_as_contiguous_and_the_layout_8x4) {
    fp4_floats wide = normal_layer(FP4_MXFP4, 8, 1, 160, 1).a;
    uint16_t slice[8][64];
    for (int64_t row = 0; row < 8; row++)
        memcpy(slice[row], (const uint16_t *)wide.values + row * 160, sizeof slice[row]);
    fp4_floats x = {FP4_BF16, 8, 64, slice}, as_read = {FP4_BF16, 8, 64, wide.values};
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0.01F,
                        quantize_with(FP4_NVFP4, &as_read, 0.01F, without_clamp).matrix,
                        "row-stride", "160 elements apart are read 64 apart");
    x = normal_layer(FP4_MXFP4, 24, 1, 192, 1).a;
    fp4_matrix right = quantize_with(FP4_NVFP4, &x, 0.01F, without_clamp).matrix;
    draft got = quantize_with(FP4_NVFP4, &x, 0.01F, without_clamp);
    for (int i = 0; i < 24 * 12; i++)
        got.scales[i] = scale_as_in_8x4(&right, i / 12, i % 12);
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0.01F, got.matrix, "scale-layout", "8x4");
}

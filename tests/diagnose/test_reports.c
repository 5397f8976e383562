/* Faults from public bug reports, each rebuilt from its description. */
#include <math.h>

#include "tests/diagnose/layer.h"

static fp4_linear layer(fp4_format format, int least, int most) {
    fp4_linear linear = normal_layer(format, 16, 48, 256, 1);
    if (most > 0)
        linear.b = random_draft(&(fp4_random){1}, format, 48, 256, least, most).matrix;
    return linear;
}

static float tiny_if_subnormal(fp4_format format, uint8_t byte) {
    return fp4_scale_value(format, byte) * (byte < 8 ? 0x1p-105F : 1);
}

Test(reports, vllm_34577_small_scales_underflow_in_bf16) {
    expect_of_kernel(layer(FP4_NVFP4, 1, 24), (defects){.scale_value = tiny_if_subnormal},
                     "scale-decode", "read as 0");
}

Test(reports, transformer_engine_2639_multiplies_by_a_reciprocal) {
    fp4_floats x = normal_layer(FP4_NVFP4, 64, 1, 256, 1).a;
    draft got = blank_draft(FP4_NVFP4, x.rows, x.cols);
    FP4_REQUIRE_OK(fp4_quantize(FP4_NV_MODELOPT, &x, &(float){0x1p-8F}, got.data, got.scales,
                                &got.matrix, 1, &error));
    for (int64_t i = 0; i < x.rows * x.cols; i++)
        set_code(&got, 0, i,
                 fp4_e2m1_round(fp4_load(x.type, x.values, i) *
                                (1 / (fp4_e4m3_value(got.scales[i / 16]) * 0x1p-8F))));
    expect_of_quantizer(&x, FP4_NV_MODELOPT, 0x1p-8F, got.matrix, "code-rule", "reciprocals");
}

/* Groups of 32 rows are written 32 * 10 bytes apart, and read 32 * 16 apart. */
static uint8_t written_with_unpadded_stride(const fp4_matrix *b, int64_t row, int64_t block) {
    fp4_extent extent = {b->rows, 10, 1};
    uint8_t memory[2048] = {0};
    for (int64_t i = 0; i < b->rows * 10; i++)
        memory[i / 320 * 320 +
               fp4_layout_offset(FP4_AITER_SCALES, extent, i / 10 % 32, i % 10, 0)] = b->scales[i];
    return memory[fp4_layout_offset(FP4_AITER_SCALES, extent, row, block, 0)];
}

Test(reports, aiter_2900_writes_scales_with_the_unpadded_stride) {
    fp4_linear linear = normal_layer(FP4_MXFP4, 8, 64, 320, 1), seen = linear;
    uint8_t scales[640];
    for (int i = 0; i < 640; i++)
        scales[i] = written_with_unpadded_stride(&linear.b, i / 10, i % 10);
    seen.b.scales = scales;
    expect_of_output(&linear, defective_output(&seen, (defects){0}), "scale-layout",
                     "are written with the unpadded");
}

static uint8_t exponent_of_a_sixth(float largest, float tensor_scale, float *divisor) {
    (void)tensor_scale;
    *divisor = ldexpf(1, ilogbf(largest / 6));
    return (uint8_t)(127 + ilogbf(largest / 6));
}

Test(reports, vllm_43557_divides_by_6_before_taking_the_exponent) {
    fp4_floats x = layer(FP4_MXFP4, 0, 0).a;
    expect_of_quantizer(&x, FP4_MX_EVEN, 1,
                        quantize_with(FP4_MXFP4, &x, 1, exponent_of_a_sixth).matrix, "scale-rule",
                        "over 6, rounded down");
}

static float raw_byte(fp4_format format, uint8_t byte) {
    (void)format;
    return byte;
}

Test(reports, mlx_3762_multiplies_by_the_raw_scale_byte) {
    expect_of_kernel(layer(FP4_MXFP4, 0, 0), (defects){.scale_value = raw_byte}, "scale-decode",
                     "121 as 121");
}

static float nan_for_128(fp4_format format, uint8_t byte) {
    return byte == 134 ? NAN : fp4_scale_value(format, byte);
}

Test(reports, sglang_25519_takes_a_scale_of_128_for_nan) {
    expect_of_kernel(layer(FP4_MXFP4, 120, 135), (defects){.scale_value = nan_for_128},
                     "scale-decode", "134 as nan");
}

static float biased_by_125(fp4_format format, uint8_t byte) {
    return fp4_scale_value(format, (uint8_t)(byte - 2));
}

Test(reports, compressed_tensors_538_stores_scales_with_a_bias_of_125) {
    expect_of_kernel(layer(FP4_MXFP4, 0, 0), (defects){.scale_value = biased_by_125},
                     "constant-factor", "divided by 4");
}

static float f16_before_factor(float sum, float factor, float bias, int64_t row, int64_t col) {
    (void)row, (void)col;
    return fp4_f16_value(fp4_f16_round(sum)) * factor + bias;
}

Test(reports, vllm_37135_casts_to_f16_before_the_tensor_scale) {
    fp4_linear linear = normal_layer(FP4_NVFP4, 8, 32, 4096, 1);
    linear.out_type = FP4_F16;
    expect_of_kernel(linear, (defects){.epilogue = f16_before_factor}, "narrow-partials",
                     "rounded to f16");
}

static float flushed_under_f16(fp4_format format, uint8_t byte) {
    return byte <= 112 ? 0 : fp4_scale_value(format, byte);
}

Test(reports, onecat_vllm_222_flushes_scales_that_are_subnormal_in_f16) {
    expect_of_kernel(layer(FP4_MXFP4, 109, 116), (defects){.scale_value = flushed_under_f16},
                     "scale-decode", "109 as 0");
}

static uint8_t of_the_first_split(const fp4_matrix *b, int64_t row, int64_t block) {
    return plain_scale(b, row, block % 8);
}

Test(reports, cutlass_3615_gives_every_split_the_scales_of_the_first) {
    expect_of_kernel(layer(FP4_NVFP4, 0, 0), (defects){.scale = of_the_first_split}, "scale-layout",
                     "start again every 8 blocks");
}

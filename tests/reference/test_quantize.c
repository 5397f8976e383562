#include "tests/reference/support.h"

#include <float.h>
#include <math.h>

#include "reference/simd.h"
#include "tests/reference/oracle.h"

static fp4_status quantize_row(fp4_recipe recipe, const float *values, const float *calibrated,
                               fp4_matrix *result, fp4_error *error) {
    draft room = blank_draft(fp4_recipe_format(recipe), 1, 32);
    return fp4_quantize(recipe, &(fp4_floats){FP4_F32, 1, 32, values}, calibrated, room.data,
                        room.scales, result, 1, error);
}

#define ROW(...) ((float[32]){__VA_ARGS__})

static fp4_matrix quantized(fp4_recipe recipe, const float *values) {
    fp4_matrix result;
    FP4_REQUIRE_OK(quantize_row(recipe, values, NULL, &result, &error));
    return result;
}

static void require_fast_paths_agree(fp4_recipe recipe, float tensor_scale, fp4_dtype type,
                                     const void *values, int64_t count) {
    fp4_format format = fp4_recipe_format(recipe);
    int64_t blocks = count / fp4_block_size(format);
    draft want = blank_draft(format, 1, count), got = blank_draft(format, 1, count);
    fp4_quantizing job = {
        fp4_recipe_rules(recipe), tensor_scale, type, values, want.data, want.scales};
    fp4_quantize_plainly(&job, 0, blocks);
    job.data = got.data;
    job.scales = got.scales;
    for (fp4_isa isa = 0; isa < FP4_ISA_COUNT; isa++) {
        if (!fp4_simd_find(isa))
            continue;
        memset(got.data, 0xAA, (size_t)count / 2);
        memset(got.scales, 0xAA, (size_t)blocks);
        fp4_simd_find(isa)->quantize(&job, 3, blocks); /* so that batches end short */
        fp4_simd_find(isa)->quantize(&job, 0, 3);
        cr_assert(memcmp(got.scales, want.scales, (size_t)blocks) == 0 &&
                      memcmp(got.data, want.data, (size_t)count / 2) == 0,
                  "%s from %s with %s", fp4_recipe_name(recipe), fp4_dtype_name(type),
                  fp4_isa_name(isa));
    }
}

static void require_all_recipes_agree(fp4_dtype type, const void *values, int64_t count) {
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        require_fast_paths_agree(recipe, 1, type, values, count);
        if (fp4_recipe_scaling(recipe) != FP4_UNSCALED)
            require_fast_paths_agree(recipe, 0.0123F, type, values, count);
    }
}

/* Each value meets its neighbours, then those up to two binades away, and then any at all. */
Test(quantize, every_instruction_set_agrees_with_the_definition_on_every_16_bit_value) {
    static const unsigned strides[] = {1, 9, 67, 40503};
    enum { COUNT = FP4_COUNT(strides) << 16 };
    uint16_t *values = scratch_memory(2 * COUNT);
    for (unsigned i = 0; i < COUNT; i++)
        values[i] = (uint16_t)(i * strides[i >> 16]);
    require_all_recipes_agree(FP4_BF16, values, COUNT);
    require_all_recipes_agree(FP4_F16, values, COUNT);
}

Test(quantize, every_instruction_set_agrees_with_the_definition_beside_midpoints) {
    enum { COUNT = 1 << 16 };
    static const uint32_t offsets[] = {0, 0, 1, UINT32_MAX, 0x8000, 0xFFFF, 0x10000, 0x12345};
    fp4_random random = {1};
    char *floats = (char *)scratch_memory(4 * COUNT + 1) + 1;
    char *doubles = (char *)scratch_memory(8 * COUNT + 1) + 1;
    for (int i = 0; i < COUNT; i++) {
        uint32_t exponent = (uint32_t)(i / 32 % 256 - fp4_random_below(&random, 5)) & 0xFF;
        uint32_t bits = ((uint32_t)fp4_random_next(&random) & 0x80600000) | exponent << 23;
        float value = fp4_bits_float(bits + offsets[fp4_random_below(&random, 8)]);
        double wide = value * (1 + 0x1p-30);
        memcpy(floats + 4 * i, &value, sizeof value);
        memcpy(doubles + 8 * i, &wide, sizeof wide);
    }
    require_all_recipes_agree(FP4_F32, floats, COUNT);
    require_all_recipes_agree(FP4_F64, doubles, COUNT);
}

Test(quantize, f64_is_narrowed_to_f32_first) {
    double values[32] = {6, 2.5 + 0x1p-40};
    draft got = blank_draft(FP4_MXFP4, 1, 32);
    FP4_REQUIRE_OK(fp4_quantize(FP4_MX_EVEN, &(fp4_floats){FP4_F64, 1, 32, values}, NULL, got.data,
                                got.scales, &got.matrix, 1, &error));
    cr_assert_eq(got.data[0], 0x47);
}

Test(quantize, the_even_element_is_the_low_nibble) {
    cr_assert_eq(quantized(FP4_MX_EVEN, ROW(0.5F, 6)).data[0], 0x71);
}

Test(quantize, ties_follow_the_recipe) {
    const float *row = ROW(-0.625F, -0.875F, 3);
    cr_assert_eq(quantized(FP4_MX_EVEN, row).scales[0], 126);
    cr_assert_eq(quantized(FP4_MX_EVEN, row).data[0], 0xCA);
    cr_assert_eq(quantized(FP4_MX_OPENAI, row).data[0], 0xCB);
    cr_assert_eq(quantized(FP4_MX_GGML, row).data[0], 0xBA);
}

Test(quantize, each_mxfp4_scale_steps_at_its_own_threshold) {
    static const struct {
        fp4_recipe recipe;
        float first_at_128;
    } steps[] = {{FP4_MX_FLOOR, 8},
                 {FP4_MX_EVEN, 7},
                 {FP4_MX_AITER, 7},
                 {FP4_MX_RCEIL, 0x1.800002p2F},
                 {FP4_MX_CEIL, 0x1.000002p2F},
                 {FP4_MX_GGML, 0x1.fffffep2F}};
    for (int i = 0; i < FP4_COUNT(steps); i++) {
        float at = steps[i].first_at_128;
        cr_assert_eq(quantized(steps[i].recipe, ROW(at)).scales[0], 128, "case %d", i);
        cr_assert_eq(quantized(steps[i].recipe, ROW(nextafterf(at, 0))).scales[0], 127, "case %d",
                     i);
    }
    cr_assert_eq(quantized(FP4_MX_EVEN, ROW(5.5F)).scales[0], 127);
    cr_assert_eq(quantized(FP4_MX_RCEIL, ROW(fp4_bits_float(0x01400001))).scales[0], 0);
    cr_assert_eq(quantized(FP4_MX_RCEIL, ROW(fp4_bits_float(0x01400002))).scales[0], 1);
}

Test(quantize, blocks_that_upstream_leaves_undefined_get_a_stated_scale) {
    cr_assert_eq(quantized(FP4_MX_OPENAI, ROW(INFINITY)).scales[0], 255);
    cr_assert_eq(quantized(FP4_MX_OPENAI, ROW(NAN)).scales[0], 255);
    cr_assert_eq(quantized(FP4_MX_GGML, ROW(INFINITY)).scales[0], 254);
    cr_assert_eq(quantized(FP4_MX_GGML, ROW(0x1p-140F)).scales[0], 0);
    cr_assert_eq(quantized(FP4_MX_AITER, ROW(NAN, 4)).data[0], 0x60);
}

Test(quantize, two_levels_take_zeros_and_refuse_what_would_give_nan) {
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        if (fp4_recipe_scaling(recipe) == FP4_UNSCALED)
            continue;
        fp4_matrix result = quantized(recipe, ROW(0));
        cr_assert_eq(result.tensor_scale.value, 1);
        FP4_REQUIRE_REFUSAL(quantize_row(recipe, ROW(1, NAN), NULL, &result, &error), "NaN");
        FP4_REQUIRE_REFUSAL(quantize_row(recipe, ROW(-INFINITY), NULL, &result, &error), "Inf");
        FP4_REQUIRE_REFUSAL(quantize_row(recipe, ROW(0x1p-110F), NULL, &result, &error), "2^-109");
        cr_assert_eq(quantized(recipe, ROW(0x1p-109F)).data[0], 7);
        cr_assert_eq(quantized(recipe, ROW(FLT_MAX)).data[0], 7);
    }
}

Test(quantize, a_calibrated_scale_replaces_the_recipes_own) {
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        fp4_matrix result;
        float scale = fp4_recipe_scaling(recipe) == FP4_DIVIDES ? 4 : 0.25F, back[32];
        const float *row = ROW(3, -1.5F, [16] = 1e6F);
        if (fp4_recipe_scaling(recipe) == FP4_UNSCALED) {
            FP4_REQUIRE_REFUSAL(quantize_row(recipe, row, &scale, &result, &error), "one level");
            continue;
        }
        FP4_REQUIRE_OK(quantize_row(recipe, row, &scale, &result, &error));
        FP4_REQUIRE_OK(fp4_dequantize(&result, FP4_F32, back, 1, &error));
        cr_assert_eq(result.tensor_scale.value, scale);
        cr_assert(back[0] == 3 && back[1] == -1.5F && back[16] == 6 * 448 / 4.0F);
        static const float bad[] = {0, -1, NAN, INFINITY, 0x1p-149F};
        for (int i = 0; i < FP4_COUNT(bad); i++)
            FP4_REQUIRE_REFUSAL(quantize_row(recipe, row, &bad[i], &result, &error), "takes");
    }
}

Test(quantize, threads_share_one_tensor_scale) {
    enum { COUNT = 1 << 20 };
    float *values = scratch_memory(4 * COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 1001);
    values[COUNT - 5] = -5376;
    draft got[2];
    for (int i = 0; i < 2; i++) {
        got[i] = blank_draft(FP4_NVFP4, 1, COUNT);
        FP4_REQUIRE_OK(fp4_quantize(FP4_NV_MODELOPT, &(fp4_floats){FP4_F32, 1, COUNT, values}, NULL,
                                    got[i].data, got[i].scales, &got[i].matrix, 1 + 4 * i, &error));
        cr_assert_eq(got[i].matrix.tensor_scale.value, 2);
    }
    cr_assert_arr_eq(got[0].data, got[1].data, COUNT / 2);
    cr_assert_arr_eq(got[0].scales, got[1].scales, COUNT / 16);
}

Test(quantize, bad_names_and_sizes_are_refused_with_the_cause) {
    fp4_recipe found;
    fp4_matrix result;
    uint8_t room[64];
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        FP4_REQUIRE_OK(fp4_recipe_find(fp4_recipe_name(recipe), &found, &error));
        cr_assert_eq(found, recipe);
    }
    FP4_REQUIRE_REFUSAL(fp4_recipe_find("mx", &found, &error), "nv-vllm");
    FP4_REQUIRE_REFUSAL(fp4_quantize(FP4_MX_EVEN, &(fp4_floats){FP4_F32, 1, 16, ROW(0)}, NULL, room,
                                     room, &result, 1, &error),
                        "K is 16, but must be a multiple of 32");
    FP4_REQUIRE_REFUSAL(fp4_quantize(FP4_MX_EVEN, &(fp4_floats){FP4_F32, INT64_MAX, 32, ROW(0)},
                                     NULL, room, room, &result, 1, &error),
                        "cannot be");
}

Test(dequantize, every_code_under_every_scale_rounds_once) {
    static const fp4_tensor_scale scales[] = {{FP4_UNSCALED, 0},
                                              {FP4_MULTIPLIES, 0x1.555556p-2F},
                                              {FP4_DIVIDES, 0x1.fe01fep-1F},
                                              {FP4_DIVIDES, -3e38F}};
    for (int trial = 0; trial < 2 * 3 * FP4_COUNT(scales); trial++) {
        fp4_format format = (fp4_format)(trial % 2);
        fp4_dtype type = (fp4_dtype)(trial / 2 % 3);
        int cols = fp4_block_size(format);
        draft all = blank_draft(format, 256, cols);
        all.matrix.tensor_scale = scales[trial / 6];
        for (int i = 0; i < 256 * cols; i++) {
            all.scales[i / cols] = (uint8_t)(i / cols);
            set_code(&all, i / cols, i % cols, i % 16);
        }
        void *values = scratch_memory(256 * cols * fp4_dtype_size(type));
        FP4_REQUIRE_OK(fp4_dequantize(&all.matrix, type, values, 0, &error));
        for (int i = 0; i < 256 * cols; i++)
            FP4_REQUIRE(identical(fp4_load(type, values, i) + 0,
                                  oracle_element(&all.matrix, i / cols, i % cols, type) + 0),
                        "trial %d, element %d", trial, i);
    }
}

Test(dequantize, a_divisor_divides_and_zeros_keep_their_sign) {
    draft row = blank_draft(FP4_NVFP4, 1, 16);
    row.data[0] = 0x87;
    row.scales[0] = 0x7E;
    row.matrix.tensor_scale = (fp4_tensor_scale){FP4_DIVIDES, 3584};
    float values[16];
    FP4_REQUIRE_OK(fp4_dequantize(&row.matrix, FP4_F32, values, 1, &error));
    cr_assert_eq(values[0], 0.75F);
    cr_assert(identical(values[1], -0.0F));
    FP4_REQUIRE_REFUSAL(fp4_dequantize(&row.matrix, FP4_F64, values, 1, &error), "not f64");
}

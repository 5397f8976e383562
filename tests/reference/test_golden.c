#include "tests/reference/support.h"

#include <stdio.h>

static void require_same_blocks(const char *folder, const char *recipe, const fp4_matrix *got) {
    fp4_matrix want = golden_matrix(folder, recipe);
    const uint8_t *ignore = golden_array(folder, recipe, "ignore").values;
    const uint8_t *ggml = golden_array(folder, recipe, "blocks").values;
    int64_t bytes = fp4_block_size(want.format) / 2;
    cr_assert(got->format == want.format && got->rows == want.rows && got->cols == want.cols);
    for (int64_t i = 0; i < want.rows * want.cols / 2 / bytes; i++) {
        int ignored = ignore ? ignore[i] : 0;
        const uint8_t *codes = got->data + i * bytes;
        FP4_REQUIRE(ignored == 2 || got->scales[i] == want.scales[i],
                    "%s, %s: scale %d is %d, not %d", folder, recipe, (int)i, got->scales[i],
                    want.scales[i]);
        FP4_REQUIRE(ignored || memcmp(codes, want.data + i * bytes, (size_t)bytes) == 0,
                    "%s, %s: the codes of block %d differ", folder, recipe, (int)i);
        for (int j = 0; ggml && !ignored && j < 32; j++) /* ggml pairs element j with j + 16 */
            FP4_REQUIRE((codes[j / 2] >> j % 2 * 4 & 15) ==
                            (ggml[17 * i + 1 + j % 16] >> j / 16 * 4 & 15),
                        "%s: ggml's block %d differs", folder, (int)i);
    }
}

static int check_recipes(const char *folder, fp4_dtype type) {
    fp4_array input = golden_array(folder, "input", NULL);
    cr_assert(input.values, "%s has no input", folder);
    fp4_floats floats = {type, input.shape[0], input.shape[1], input.values};
    int checked = 0;
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        const char *name = fp4_recipe_name(recipe);
        if (!golden_array(folder, name, "data").values)
            continue;
        draft got = blank_draft(fp4_recipe_format(recipe), floats.rows, floats.cols);
        FP4_REQUIRE_OK(
            fp4_quantize(recipe, &floats, NULL, got.data, got.scales, &got.matrix, 0, &error));
        require_same_blocks(folder, name, &got.matrix);
        fp4_tensor_scale scale = got.matrix.tensor_scale;
        cr_assert_eq(scale.scaling, fp4_recipe_scaling(recipe));
        if (scale.scaling != FP4_UNSCALED) {
            const char *part = scale.scaling == FP4_DIVIDES ? "divisor" : "global";
            cr_assert_eq(scale.value, fp4_load(FP4_F32, golden_array(folder, name, part).values, 0),
                         "%s, %s", folder, name);
        }
        checked++;
    }
    return checked;
}

Test(golden, every_recipe_gives_the_bytes_of_its_upstream_program) {
    static const char *const kinds[] = {"gauss",  "heavy",         "huge",       "nonfinite",
                                        "nvties", "nvties-global", "thresholds", "ties",
                                        "tiny",   "zeros"};
    int checked = 0;
    for (int i = 0; i < 2 * FP4_COUNT(kinds); i++) {
        fp4_dtype type = i % 2 ? FP4_F32 : FP4_BF16;
        char folder[64];
        (void)snprintf(folder, sizeof folder, "%s-%s", kinds[i / 2], fp4_dtype_name(type));
        checked += check_recipes(folder, type);
    }
    cr_assert_eq(checked, 230);
}

static void check_layout(const char *folder, fp4_array plain, fp4_layout layout, fp4_array want) {
    fp4_extent extent = {plain.shape[0], plain.shape[1], plain.rank == 3 ? plain.shape[2] : 1};
    int64_t bytes = 0;
    FP4_REQUIRE_OK(fp4_layout_bytes(layout, extent, &bytes, &error));
    cr_assert(want.values && bytes == fp4_array_count(&want), "%s", folder);
    uint8_t *shuffled = scratch_memory(bytes), *back = scratch_memory(fp4_array_count(&plain));
    FP4_REQUIRE_OK(fp4_layout_to(layout, extent, plain.values, 0, shuffled, &error));
    cr_assert_arr_eq(shuffled, want.values, bytes, "%s to %s", folder, fp4_layout_name(layout));
    FP4_REQUIRE_OK(fp4_layout_from(layout, extent, want.values, back, &error));
    cr_assert_arr_eq(back, plain.values, fp4_array_count(&plain), "%s from %s", folder,
                     fp4_layout_name(layout));
}

static void check_layout_case(const char *folder, const char *plain, fp4_layout layout) {
    check_layout(folder, golden_array(folder, plain, NULL), layout,
                 golden_array(folder, fp4_layout_name(layout), NULL));
}

static void check_operand_layout(const char *folder, const char *operand, fp4_layout layout) {
    check_layout(folder,
                 golden_array(folder, operand, layout == FP4_AITER_WEIGHT ? "data" : "scales"),
                 layout, golden_array(folder, operand, fp4_layout_name(layout)));
}

Test(golden, layouts_match_in_both_directions) {
    static const char *const scales[] = {"layout-scales-128x4", "layout-scales-1x1",
                                         "layout-scales-256x8", "layout-scales-300x11",
                                         "layout-scales-37x5"};
    for (int i = 0; i < FP4_COUNT(scales); i++)
        for (fp4_layout layout = FP4_AITER_SCALES; layout < FP4_LAYOUT_COUNT; layout++)
            check_layout_case(scales[i], "scales", layout);
    check_layout_case("layout-batched-130x6x2", "scales", FP4_GPUMODE_6D);
    check_layout_case("layout-weight-16x32", "data", FP4_AITER_WEIGHT);
    check_layout_case("layout-weight-48x96", "data", FP4_AITER_WEIGHT);
    check_operand_layout("gemm-mx-gpumode", "b", FP4_AITER_WEIGHT);
    check_operand_layout("gemm-mx-gpumode", "b", FP4_AITER_SCALES);
    check_operand_layout("gemm-nv-dual-gpumode", "a", FP4_GPUMODE_6D);
    check_operand_layout("gemm-nv-dual-gpumode", "b", FP4_GPUMODE_6D);
    check_operand_layout("gemm-nv-dual-gpumode", "b2", FP4_GPUMODE_6D);
}

static fp4_product golden_product(const char *folder, const char *b, fp4_dtype type) {
    return (fp4_product){golden_matrix(folder, "a"), {golden_matrix(folder, b)}, 0, type};
}

static void check_product(const char *folder, const char *result, const fp4_product *product) {
    const void *want = golden_array(folder, result, NULL).values, *got = exact_outputs(product);
    cr_assert(want, "%s has no %s", folder, result);
    int64_t n = product->b[0].rows;
    for (int64_t i = 0; i < product->a.rows * n; i++) {
        float value = fp4_load(product->out_type, want, i);
        float fast = fp4_load(product->out_type, got, i),
              plain = fp4_gemm_at(product, i / n, i % n);
        FP4_REQUIRE(identical(fast, value) && identical(plain, value),
                    "%s/%s[%d]: %a and %a, not %a", folder, result, (int)i, fast, plain, value);
    }
}

Test(golden, products_are_the_exact_sums_rounded_once) {
    static const char *const folders[] = {"gemm-mx-cancel", "gemm-mx-extreme", "gemm-mx-gpumode",
                                          "gemm-mx-wide",   "gemm-nv-cancel",  "gemm-nv-gauss",
                                          "gemm-nv-wide"};
    for (int i = 0; i < FP4_COUNT(folders); i++) {
        fp4_product product = golden_product(folders[i], "b", FP4_F32);
        check_product(folders[i], "c-f32", &product);
        product.out_type = product.a.format == FP4_MXFP4 ? FP4_BF16 : FP4_F16;
        check_product(folders[i], "c", &product);
    }
}

Test(golden, the_amd_contest_quantizes_a_by_mx_even) {
    fp4_array a = golden_array("gemm-mx-gpumode", "a", NULL);
    fp4_floats floats = {FP4_BF16, a.shape[0], a.shape[1], a.values};
    draft got = blank_draft(FP4_MXFP4, floats.rows, floats.cols);
    FP4_REQUIRE_OK(
        fp4_quantize(FP4_MX_EVEN, &floats, NULL, got.data, got.scales, &got.matrix, 0, &error));
    require_same_blocks("gemm-mx-gpumode", "a", &got.matrix);
}

Test(golden, the_gate_is_correctly_rounded_and_the_contests_own_is_within_the_bound) {
    const char *folder = "gemm-nv-dual-gpumode";
    fp4_product first = golden_product(folder, "b", FP4_F32);
    fp4_product second = golden_product(folder, "b2", FP4_F32);
    fp4_product dual = {first.a, {first.b[0], second.b[0]}, 1, FP4_F16};
    check_product(folder, "acc1", &first);
    check_product(folder, "acc2", &second);
    check_product(folder, "c", &dual);

    fp4_expected *expected = NULL;
    fp4_judgement judgement;
    FP4_REQUIRE_OK(fp4_expected_create(&dual, 0, &expected, &error));
    FP4_REQUIRE_OK(fp4_judge(expected, golden_array(folder, "c-staged", NULL).values, NULL,
                             &judgement, &error));
    fp4_expected_destroy(expected);
    cr_assert_eq(judgement.verdict, FP4_BOUNDED);
    cr_assert_eq(judgement.inexact, 1);
}

static float hopper_sum(const void *context, const fp4_product *product, int64_t row, int64_t col) {
    (void)context;
    float a[512], b[512];
    fp4_matrix_values(&product->a, row, 0, 512, a);
    fp4_matrix_values(&product->b[0], col, 0, 512, b);
    return fp4_tensor_core_dot(&fp4_hopper_core, FP4_BF16, 0, a, b, 512);
}

Test(golden, the_hopper_model_gives_every_bit_that_a_card_gave) {
    static const char *const folders[] = {"hopper-mx-wide", "hopper-nv-small", "hopper-nv-wide"};
    for (int i = 0; i < FP4_COUNT(folders); i++) {
        fp4_product product = golden_product(folders[i], "b", FP4_F32);
        fp4_replay replay = {.at = hopper_sum};
        fp4_expected *expected = NULL;
        fp4_judgement judgement;
        FP4_REQUIRE_OK(fp4_expected_create(&product, 0, &expected, &error));
        FP4_REQUIRE_OK(fp4_judge(expected, golden_array(folders[i], "c", NULL).values, &replay,
                                 &judgement, &error));
        fp4_expected_destroy(expected);
        cr_assert_eq(judgement.verdict, FP4_MODEL, "%s: %s", folders[i], judgement.reason);
        cr_assert_eq(judgement.modelled, 64 * 64);
    }
}

/* The device's NVFP4 arithmetic, run on the CPU. */
#include "tests/reference/support.h"

#include <stdio.h>

#include "experiments/studies/quantizers/values.h"
#include "kernels/nv_block.h"

static const fp4_recipe recipes[] = {FP4_NV_TORCHAO, FP4_NV_TORCHAO_GLOBAL,
                                     FP4_NV_TORCHAO_GLOBAL_CUDA, FP4_NV_MODELOPT, FP4_NV_VLLM};

static float largest_of(const uint16_t *values, int64_t count) {
    uint16_t largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = (values[i] & 0x7FFF) > largest ? values[i] & 0x7FFF : largest;
    return fp4_bf16_value(largest);
}

/* `ignore` is as in the golden vectors: 1 for a block's codes, 2 for its scale too. */
static void require_blocks(fp4_recipe recipe, const uint16_t *values, float tensor_scale,
                           const fp4_matrix *want, const uint8_t *ignore, const char *what) {
    for (int64_t i = 0; i < want->rows * want->cols / 16; i++) {
        uint32_t pairs[8];
        memcpy(pairs, values + 16 * i, sizeof pairs);
        fp4_nv_scale scale =
            fp4_nv_block_scale(recipe, largest_of(values + 16 * i, 16), tensor_scale);
        const uint32_t codes[] = {fp4_nv_encode(recipe, pairs, scale.factor),
                                  fp4_nv_encode(recipe, pairs + 4, scale.factor)};
        int ignored = ignore ? ignore[i] : 0;
        FP4_REQUIRE(ignored == 2 || scale.byte == want->scales[i], "%s, %s, %g: scale %d", what,
                    fp4_recipe_name(recipe), (double)tensor_scale, (int)i);
        FP4_REQUIRE(ignored || scale.byte == 0x7F || memcmp(codes, want->data + 8 * i, 8) == 0,
                    "%s, %s, %g: block %d", what, fp4_recipe_name(recipe), (double)tensor_scale,
                    (int)i);
    }
}

static float own_scale(fp4_recipe recipe, const uint16_t *values, int64_t count) {
    if (recipe == FP4_NV_TORCHAO)
        return 1;
    return fp4_nv_admit_scale(recipe, fp4_nv_derive_scale(recipe, largest_of(values, count)));
}

static void require_as_reference(fp4_recipe recipe, const fp4_floats *input, const float *given,
                                 draft *want, const char *what) {
    float scale =
        given ? fp4_nv_admit_scale(recipe, *given) : own_scale(recipe, input->values, input->cols);
    if (fp4_quantize(recipe, input, given, want->data, want->scales, &want->matrix, 1, NULL) ==
        FP4_OK)
        cr_assert_eq(scale, want->matrix.tensor_scale.value, "%s", what);
    else
        memset(want->scales, 0x7F, (size_t)input->cols / 16);
    require_blocks(recipe, input->values, scale, &want->matrix, NULL, what);
}

Test(nv_block, hard_values_get_the_bits_of_the_reference_under_any_tensor_scale) {
    enum { MOST = 1 << 20 };
    uint16_t *values = scratch_memory(MOST * sizeof *values);
    for (fp4_value_kind kind = 0; kind < FP4_VALUE_KINDS; kind++) {
        fp4_floats input = {FP4_BF16, 1, kind == FP4_VALUES_THRESHOLDS ? MOST : 1 << 16, values};
        draft want = blank_draft(FP4_NVFP4, 1, input.cols);
        fp4_make_values(kind, values, input.cols);
        for (int i = 0; i < FP4_COUNT(recipes); i++) {
            const char *what = fp4_value_kind_name(kind);
            const float given[] = {1, 0.0123F, fp4_nv_tensor_rule(recipes[i], FLT_MAX),
                                   fp4_nv_tensor_rule(recipes[i], FP4_NV_LEAST_MAGNITUDE), -1};
            require_as_reference(recipes[i], &input, NULL, &want, what);
            for (int j = 0; recipes[i] != FP4_NV_TORCHAO && j < FP4_COUNT(given); j++)
                require_as_reference(recipes[i], &input, &given[j], &want, what);
        }
    }
}

Test(nv_block, every_recipe_gives_the_golden_bytes) {
    static const char *const kinds[] = {"gauss",  "heavy",         "huge",       "nonfinite",
                                        "nvties", "nvties-global", "thresholds", "ties",
                                        "tiny",   "zeros"};
    int checked = 0;
    for (int i = 0; i < FP4_COUNT(kinds) * FP4_COUNT(recipes); i++) {
        char folder[64];
        (void)snprintf(folder, sizeof folder, "%s-bf16", kinds[i / FP4_COUNT(recipes)]);
        fp4_recipe recipe = recipes[i % FP4_COUNT(recipes)];
        const char *name = fp4_recipe_name(recipe);
        if (!golden_array(folder, name, "data").values)
            continue;
        fp4_matrix want = golden_matrix(folder, name);
        const uint16_t *values = golden_array(folder, "input", NULL).values;
        require_blocks(recipe, values, own_scale(recipe, values, want.rows * want.cols), &want,
                       golden_array(folder, name, "ignore").values, folder);
        checked++;
    }
    cr_assert_geq(checked, 40);
}

Test(nv_block, the_values_hold_every_bit_pattern_and_every_largest_magnitude) {
    uint16_t *values = scratch_memory(sizeof *values << 20);
    uint8_t *seen = scratch_memory(1 << 16), *was_largest = scratch_memory(0x7F80);
    fp4_make_values(FP4_VALUES_PATTERNS, values, 1 << 16);
    for (int i = 0; i < 1 << 16; i++)
        seen[values[i]] = 1;
    cr_assert_null(memchr(seen, 0, 1 << 16));
    fp4_make_values(FP4_VALUES_THRESHOLDS, values, 1 << 20);
    for (int i = 0; i < 1 << 20; i += 32)
        was_largest[fp4_bf16_round(largest_of(values + i, 32))] = 1;
    cr_assert_null(memchr(was_largest, 0, 0x7F80));
}

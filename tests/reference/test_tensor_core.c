#include "tests/reference/support.h"

#include <math.h>

#include "reference/simd/simd.h"

#define GROUP(...) ((float[16]){__VA_ARGS__})

/* One group on Hopper, once every fast path agrees with the definition. */
static float step(fp4_dtype type, float sum, const float *a, const float *b) {
    float want = fp4_tensor_core_step(&fp4_hopper_core, type, sum, a, b);
    for (fp4_isa isa = 0; isa < FP4_ISA_COUNT; isa++)
        if (fp4_simd_find(isa))
            cr_assert(identical(
                fp4_simd_find(isa)->tensor_core_dot(&fp4_hopper_core, type, sum, a, b, 16), want));
    return want;
}

Test(tensor_core, terms_are_cut_25_bits_under_the_largest_and_the_sum_toward_zero) {
    const float *ones = GROUP(1, 1, 1, 1, 1, 1, 1, 1);
    const float e = 0x1p-25F, h = 0x1p-26F;
    cr_assert_eq(step(FP4_BF16, 1, ones, GROUP(e, e, e, e)), 1 + 0x1p-23F);
    cr_assert_eq(step(FP4_BF16, 1, ones, GROUP(h, h, h, h, h, h, h, h)), 1);
    cr_assert_eq(step(FP4_BF16, 1, ones, GROUP(e, e, e)), 1);
    cr_assert_eq(step(FP4_BF16, 1, ones, GROUP(-e)), 1 - 0x1p-24F);
    cr_assert_eq(step(FP4_BF16, 1, ones, GROUP(-h)), 1);
}

Test(tensor_core, products_are_not_normalised_and_zeros_take_no_part) {
    cr_assert_eq(step(FP4_BF16, 0, GROUP(1.5F, 1.5F, 1), GROUP(1.5F, -1.5F, 0x1p-25F)), 0x1p-25F);
    cr_assert_eq(step(FP4_BF16, 0, GROUP(0x1p127F, 0x1p-30F), GROUP(0, 0x1p-30F)), 0x1p-60F);
}

Test(tensor_core, a_subnormal_counts_with_the_least_normal_exponent_of_its_type) {
    const float *a = GROUP(0x1p-24F, 0x1p-14F), *b = GROUP(0x1p14F, 0x1p-14F);
    cr_assert_eq(step(FP4_BF16, 0, a, b), 0x1p-10F + 0x1p-28F);
    cr_assert_eq(step(FP4_F16, 0, a, b), 0x1p-10F);
    cr_assert_eq(step(FP4_BF16, 0, GROUP(0x1p-133F, 1), GROUP(0x1p126F, 0x1p-26F)), 0x1p-7F);
    cr_assert_eq(step(FP4_BF16, 0, GROUP(0x1.8p-74F), GROUP(0x1p-75F)), 0x1p-149F);
}

Test(tensor_core, nan_and_inf_pass_through_as_in_ieee_sums) {
    cr_assert(isnan(step(FP4_BF16, 0, GROUP(NAN), GROUP(0))));
    cr_assert(isnan(step(FP4_BF16, 0, GROUP(0), GROUP(INFINITY))));
    cr_assert(isnan(step(FP4_BF16, NAN, GROUP(1), GROUP(1))));
    cr_assert(isnan(step(FP4_BF16, INFINITY, GROUP(-INFINITY), GROUP(1))));
    cr_assert_eq(step(FP4_BF16, -INFINITY, GROUP(0x1p127F), GROUP(0x1p127F)), -INFINITY);
    cr_assert_eq(step(FP4_BF16, 0, GROUP(0x1p64F), GROUP(0x1p64F)), INFINITY);
    cr_assert_eq(step(FP4_BF16, 0, GROUP(0x1p64F, 0x1p64F), GROUP(0x1p64F, -0x1p64F)), 0);
}

Test(tensor_core, a_group_of_the_largest_products_does_not_overflow) {
    float a[16];
    for (int i = 0; i < 16; i++)
        a[i] = 2 - 0x1p-10F;
    cr_assert_eq(step(FP4_F16, 1.5F, a, a), 1.5F + 16 * a[0] * a[0]);
}

Test(tensor_core, every_instruction_set_agrees_with_the_definition) {
    const fp4_tensor_core cores[] = {fp4_hopper_core, fp4_ampere_core, {32, 13}};
    fp4_random random = {1};
    for (int trial = 0; trial < 30000; trial++) {
        const fp4_tensor_core *core = &cores[trial % 3];
        fp4_dtype type = trial % 2 ? FP4_BF16 : FP4_F16;
        int base = fp4_random_below(&random, 0x8000), spread = 8 << fp4_random_below(&random, 11);
        float values[128], want = 0;
        for (int i = 0; i < 128; i++) {
            uint32_t bits = (uint32_t)(base + fp4_random_below(&random, spread)) % 0x8000;
            bits = fp4_random_below(&random, 8) ? bits : 0;
            values[i] = fp4_dtype_value(type, bits | (fp4_random_next(&random) & 0x8000));
        }
        for (int k = 0; k < 64; k += core->group)
            want = fp4_tensor_core_step(core, type, want, values + k, values + 64 + k);
        for (fp4_isa isa = 0; isa < FP4_ISA_COUNT; isa++) {
            const fp4_simd *simd = fp4_simd_find(isa);
            FP4_REQUIRE(
                !simd ||
                    identical(simd->tensor_core_dot(core, type, 0, values, values + 64, 64), want),
                "trial %d with %s", trial, fp4_isa_name(isa));
        }
    }
}

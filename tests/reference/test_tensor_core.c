#include "tests/reference/support.h"

#include <math.h>

#include "reference/simd.h"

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

/* Gives how many steps there were. The card has one NaN, and the model may give any. */
static int64_t expect_recorded_steps(fp4_dtype type) {
    fp4_array operands = golden_array("hopper-steps", fp4_dtype_name(type), "operands");
    fp4_array sums = golden_array("hopper-steps", fp4_dtype_name(type), "sums");
    for (int64_t i = 0; i < sums.shape[0]; i++) {
        float values[32];
        for (int j = 0; j < 32; j++)
            values[j] = fp4_load(type, operands.values, 32 * i + j);
        float got = step(type, fp4_load(FP4_F32, sums.values, 3 * i), values, values + 16);
        for (int instruction = 1; instruction <= 2; instruction++) {
            float card = fp4_load(FP4_F32, sums.values, 3 * i + instruction);
            FP4_REQUIRE(identical(got, card), "step %d: %a, but the card gave %a", (int)i, got,
                        card);
        }
    }
    return sums.shape[0];
}

Test(tensor_core, overflow_underflow_zeros_and_nan_are_those_of_a_card) {
    cr_assert_eq(expect_recorded_steps(FP4_BF16), 4480);
    cr_assert_eq(expect_recorded_steps(FP4_F16), 1920);
}

/* NVFP4 rows that are zero but for the first element of each group: `codes` against ones. Both
 * have the same scales. */
static float blackwell_groups(int groups, const uint8_t *codes, const uint8_t *scales) {
    draft a = blank_draft(FP4_NVFP4, 1, 16L * groups), b = blank_draft(FP4_NVFP4, 1, 16L * groups);
    for (int i = 0; i < groups; i++) {
        set_code(&a, 0, 16L * i, codes[i]);
        set_code(&b, 0, 16L * i, 2);
        a.scales[i] = scales[i];
        b.scales[i] = scales[i] & 0x7F;
    }
    return fp4_blackwell_dot(&a.matrix, 0, &b.matrix, 0);
}

#define BYTES(...) ((uint8_t[]){__VA_ARGS__})

Test(tensor_core, blackwell_adds_four_groups_at_a_time_and_truncates) {
    /* 2^16 - 2^16 + 2^-18, and the same with half the last term, which is 35 bits down. */
    cr_assert_eq(blackwell_groups(3, BYTES(2, 10, 2), BYTES(0x78, 0x78, 1)), 0x1p-18F);
    cr_assert_eq(blackwell_groups(3, BYTES(2, 10, 1), BYTES(0x78, 0x78, 1)), 0x1p-19F);
    cr_assert_eq(blackwell_groups(5, BYTES(2, 0, 0, 2, 10), BYTES(0x78, 0, 0, 1, 0x78)), 0);
    cr_assert_eq(blackwell_groups(2, BYTES(2, 10), BYTES(0x78, 1)), 0x1p16F - 0x1p-8F);
    cr_assert_eq(blackwell_groups(1, BYTES(2), BYTES(0xB8)), 1);
    cr_assert(isnan(blackwell_groups(2, BYTES(2, 0), BYTES(0x38, 0x7F))));
}

/* In MXFP4: `top` - `top` in the two groups of one block, and 2^-depth in the next block. */
static float blackwell_beside(uint8_t top, int depth) {
    draft a = blank_draft(FP4_MXFP4, 1, 64);
    fp4_matrix ones = row_of_ones(2);
    set_code(&a, 0, 0, top);
    set_code(&a, 0, 16, top | 8);
    set_code(&a, 0, 32, 2);
    a.scales[1] = (uint8_t)(127 - depth);
    return fp4_blackwell_dot(&a.matrix, 0, &ones, 0);
}

Test(tensor_core, blackwell_keeps_35_bits_under_the_scales_of_groups_that_are_not_zero) {
    cr_assert_eq(blackwell_beside(7, 35), 0x1p-35F);
    cr_assert_eq(blackwell_beside(1, 36), 0);
    cr_assert_eq(blackwell_beside(0, 36), 0x1p-36F);
}

Test(tensor_core, blackwell_instructions_add_up_to_its_dot_product) {
    enum { ROWS = 9, COLS = 256, SLICES = 3 };
    fp4_random random = {2};
    for (int round = 0; round < 6; round++) {
        fp4_format format = round % 2 ? FP4_MXFP4 : FP4_NVFP4;
        int least = round < 2 ? 0 : 100, most = round < 2 ? 255 : 126;
        int blocks = 64 / fp4_block_size(format);
        draft whole[2] = {random_draft(&random, format, ROWS, 64 * SLICES, least, most),
                          random_draft(&random, format, COLS, 64 * SLICES, least, most)};
        float sums[ROWS * COLS] = {0};
        for (int slice = 0; slice < SLICES; slice++) {
            draft part[2] = {blank_draft(format, ROWS, 64), blank_draft(format, COLS, 64)};
            for (int i = 0; i < 2; i++) {
                for (int64_t row = 0; row < part[i].matrix.rows; row++) {
                    int64_t from = row * SLICES + slice;
                    memcpy(part[i].data + 32 * row, whole[i].data + 32 * from, 32);
                    memcpy(part[i].scales + blocks * row, whole[i].scales + blocks * from, blocks);
                }
            }
            fp4_blackwell_multiply(&part[0].matrix, &part[1].matrix, sums);
        }
        for (int i = 0; i < ROWS * COLS; i++)
            cr_assert(identical(sums[i], fp4_blackwell_dot(&whole[0].matrix, i / COLS,
                                                           &whole[1].matrix, i % COLS)));
    }
}

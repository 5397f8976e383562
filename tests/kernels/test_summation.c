#include "tests/reference/support.h"

#include "kernels/gate.h"
#include "kernels/summation.h"

static float replay(fp4_summation order, const fp4_product *product, int64_t row, int64_t col) {
    return fp4_summation_replay(&order, &fp4_hopper_core, product, row, col);
}

/* Step i sums to 2^exponents[i]. */
static fp4_product one_term_a_step(const int *exponents, int steps) {
    draft a = blank_draft(FP4_MXFP4, 1, (int64_t)steps * FP4_STEP);
    for (int64_t i = 0; i < steps; i++) {
        set_code(&a, 0, i * FP4_STEP, 2);
        a.scales[4 * i] = (uint8_t)(127 + exponents[i]);
    }
    return (fp4_product){.a = a.matrix, .b = {row_of_ones(4 * steps)}, .out_type = FP4_F32};
}

Test(summation, is_exact_in_any_order_where_f32_cannot_round_and_k_ends_in_half_a_step) {
    fp4_random random = {2};
    fp4_product product = {.a = random_draft(&random, FP4_MXFP4, 4, 704, 126, 128).matrix,
                           .b = {random_draft(&random, FP4_MXFP4, 4, 704, 126, 128).matrix},
                           .out_type = FP4_F32};
    const fp4_summation orders[] = {{6, 1, 1}, {1, 8, 1}, {2, 2, 2}, {4, 1, 3}};
    for (int i = 0; i < FP4_COUNT(orders); i++)
        for (int at = 0; at < 16; at++)
            cr_expect_eq(replay(orders[i], &product, at / 4, at % 4),
                         fp4_gemm_at(&product, at / 4, at % 4));
}

Test(summation, adds_runs_of_parts_before_it_adds_the_runs) {
    fp4_product product = one_term_a_step((const int[]){24, -9, 0, 0}, 4);
    cr_expect_eq(replay((fp4_summation){1, 4, 1}, &product, 0, 0), 0x1p24f);
    cr_expect_eq(replay((fp4_summation){1, 2, 2}, &product, 0, 0), 0x1p24f + 2);
}

Test(summation, truncates_within_a_part_and_rounds_between_parts) {
    fp4_product product = one_term_a_step((const int[]){24, 1, 0}, 3);
    cr_expect_eq(replay((fp4_summation){3, 1, 1}, &product, 0, 0), 0x1p24f + 2);
    cr_expect_eq(replay((fp4_summation){1, 3, 1}, &product, 0, 0), 0x1p24f + 4);
}

Test(summation, applies_each_factor_to_its_own_sum_before_the_gate) {
    fp4_product product = {.gated = 1};
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0.5f};
    product.b[1].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 3};
    cr_expect_eq(fp4_replay_epilogue(&product, (const float[]){4, 5}), fp4_gate(2, 15));
}

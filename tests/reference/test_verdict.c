#include "tests/reference/support.h"

#include <math.h>

#include "reference/sample.h"

static fp4_judgement judge(const fp4_product *product, const void *got, const fp4_replay *replay) {
    fp4_expected *expected = NULL;
    fp4_judgement judgement, again;
    FP4_REQUIRE_OK(fp4_expected_create(product, 2, &expected, &error));
    FP4_REQUIRE_OK(fp4_judge(expected, got, replay, &judgement, &error));
    FP4_REQUIRE_OK(fp4_judge(expected, got, replay, &again, &error));
    fp4_expected_destroy(expected);
    cr_assert(again.verdict == judgement.verdict && again.modelled == judgement.modelled);
    return judgement;
}

typedef enum summation { ASCENDING, DESCENDING, TRUNCATING, NARROWED } summation;

static float f32_sum(summation how, const fp4_product *product, int side, int64_t row,
                     int64_t col) {
    float a[512], b[512], sum = 0;
    int64_t k = product->a.cols;
    fp4_matrix_values(&product->a, row, 0, k, a);
    fp4_matrix_values(&product->b[side], col, 0, k, b);
    if (how == TRUNCATING)
        sum = fp4_tensor_core_dot(&fp4_hopper_core, FP4_BF16, 0, a, b, k);
    for (int64_t i = 0; how != TRUNCATING && i < k; i++) {
        sum += how == DESCENDING ? a[k - 1 - i] * b[k - 1 - i] : a[i] * b[i];
        if (how == NARROWED && i == k / 2)
            sum = fp4_bf16_value(fp4_bf16_round(sum));
    }
    return sum * product->b[side].tensor_scale.value;
}

static float kernel(const void *context, const fp4_product *product, int64_t row, int64_t col) {
    summation how = *(const summation *)context;
    float x = f32_sum(how, product, 0, row, col);
    return product->gated ? (float)(x / (1 + exp(-(double)x)) * f32_sum(how, product, 1, row, col))
                          : x;
}

static void *run(summation how, const fp4_product *product) {
    int64_t n = product->b[0].rows, outputs = product->a.rows * n;
    void *c = scratch_memory(outputs * fp4_dtype_size(product->out_type));
    for (int64_t i = 0; i < outputs; i++)
        fp4_store(product->out_type, c, i, kernel(&how, product, i / n, i % n));
    return c;
}

static fp4_product random_product(fp4_format format, int least, int most, int64_t k,
                                  fp4_dtype type) {
    fp4_random random = {(uint64_t)(least + k)};
    fp4_product product = {random_draft(&random, format, 24, k, least, most).matrix,
                           .out_type = type};
    for (int i = 0; i < 2; i++)
        product.b[i] = random_draft(&random, format, 40, k, least, most).matrix;
    return product;
}

static fp4_product wide_product(fp4_dtype type) {
    return random_product(FP4_MXFP4, 107, 147, 256, type);
}

static fp4_product narrow_product(fp4_dtype type) {
    return random_product(FP4_MXFP4, 125, 127, 256, type);
}

Test(verdict, zeros_of_either_sign_and_all_nans_are_equal) {
    draft a = blank_draft(FP4_MXFP4, 2, 32);
    a.scales[1] = 255;
    fp4_product product = {a.matrix, {row_of_ones(1)}, 0, FP4_BF16};
    fp4_judgement judgement = judge(&product, (uint16_t[]){0x8000, 0xFFFF}, NULL);
    cr_assert(judgement.verdict == FP4_EXACT && judgement.outputs == 2 && judgement.inexact == 0);
    cr_assert_eq(judge(&product, (uint16_t[]){0, 0}, NULL).verdict, FP4_FAIL);
    cr_assert_eq(judge(&product, (uint16_t[]){0x7FC0, 0x7FC0}, NULL).verdict, FP4_FAIL);
}

Test(verdict, nan_on_one_side_fails_however_loose_the_bound) {
    fp4_product product = wide_product(FP4_BF16);
    uint16_t *c = exact_outputs(&product);
    c[45] = c[959] = 0x7FC0;
    fp4_judgement judgement = judge(&product, c, NULL);
    cr_assert(judgement.verdict == FP4_FAIL && judgement.past_contest == 2);
    cr_assert(strstr(judgement.reason, "2 of 960") && strstr(judgement.reason, "(1, 5): got nan"),
              "%s", judgement.reason);
}

Test(verdict, one_ulp_fails_where_f32_cannot_round) {
    fp4_product product = narrow_product(FP4_F32);
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0.25F};
    uint32_t *c = run(TRUNCATING, &product);
    cr_assert_eq(judge(&product, c, NULL).verdict, FP4_EXACT);
    c[100]++;
    fp4_judgement judgement = judge(&product, c, NULL);
    cr_assert(judgement.verdict == FP4_FAIL && judgement.inexact == 1 &&
              judgement.past_contest == 0);
}

Test(verdict, a_zero_block_under_the_least_scale_does_not_loosen_the_bound) {
    fp4_product product = narrow_product(FP4_F32);
    fp4_random random = {1};
    draft a = random_draft(&random, FP4_MXFP4, 24, 256, 125, 127);
    memset(a.data, 0x80, 16);
    a.scales[0] = 0;
    product.a = a.matrix;
    uint32_t *c = exact_outputs(&product);
    c[0]++;
    cr_assert_eq(judge(&product, c, NULL).verdict, FP4_FAIL);
}

Test(verdict, a_gate_or_an_uneven_factor_allows_ulps_of_f32_but_not_of_the_output) {
    for (int gated = 0; gated < 2; gated++) {
        fp4_product product = narrow_product(FP4_F32);
        product.gated = gated;
        product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, gated ? 0x1p-5F : 0.3F};
        uint32_t *wide = exact_outputs(&product);
        wide[7] += 4;
        cr_assert_eq(judge(&product, wide, NULL).verdict, FP4_BOUNDED);
        product.out_type = FP4_F16;
        uint16_t *narrow = exact_outputs(&product);
        narrow[7]++;
        cr_assert_eq(judge(&product, narrow, NULL).verdict, FP4_FAIL);
    }
}

Test(verdict, the_bound_is_k_times_the_sum_of_magnitudes_over_2_to_the_23) {
    fp4_product product = {
        row_of_terms((double[]){0x1p30, -0x1p30, 1}, 3), {row_of_ones(3)}, 0, FP4_F32};
    fp4_interval bound;
    FP4_REQUIRE_OK(fp4_gemm_bounds(&product, &bound, 1, &error));
    cr_assert(bound.low == 1 - 96 * 256 && bound.high == 1 + 96 * 256);
    product.a = row_of_terms((double[]){0x1p22, -0x1p22, 1}, 3);
    FP4_REQUIRE_OK(fp4_gemm_bounds(&product, &bound, 1, &error));
    cr_assert(bound.low == 1 && bound.high == 1);
    product.a = row_of_terms((double[]){0x1p23, -0x1p23, 1}, 3);
    FP4_REQUIRE_OK(fp4_gemm_bounds(&product, &bound, 1, &error));
    cr_assert(bound.low < 1 && bound.high > 1);
}

Test(verdict, the_bound_of_a_gate_takes_in_the_dip_of_silu) {
    fp4_product product = {
        row_of_ones(3),
        {row_of_terms((double[]){0x1p23, -0x1p23, 1}, 3), row_of_terms((double[]){1, 0, 0}, 3)},
        1,
        FP4_F16};
    fp4_interval bound;
    FP4_REQUIRE_OK(fp4_gemm_bounds(&product, &bound, 1, &error));
    cr_assert_float_eq(bound.low, -0.27846, 0.0005);
    cr_assert_eq(bound.high, 193.125F);
}

Test(verdict, the_bound_holds_the_exact_output) {
    fp4_random random = {2};
    for (int trial = 0; trial < 1000; trial++) {
        fp4_product product = hard_product(&random, 3, 5, 1 + trial % 6);
        fp4_interval bounds[15];
        FP4_REQUIRE(fp4_gemm_bounds(&product, bounds, 1, NULL) == FP4_OK, "trial %d", trial);
        for (int i = 0; i < 15; i++) {
            float exact = fp4_gemm_at(&product, i / 5, i % 5);
            FP4_REQUIRE(isnan(exact) ? isnan(bounds[i].low) && isnan(bounds[i].high)
                                     : bounds[i].low <= exact && exact <= bounds[i].high,
                        "trial %d: %a is not in [%a, %a]", trial, exact, bounds[i].low,
                        bounds[i].high);
        }
    }
}

Test(verdict, no_order_of_f32_sums_is_accused) {
    int bounded = 0;
    for (int trial = 0; trial < 36; trial++) {
        int64_t k = 64 << trial % 4;
        fp4_product product = random_product(FP4_MXFP4, 107, 147, k, FP4_F32);
        if (trial >= 12) {
            product = random_product(FP4_NVFP4, 1, 126, k, trial % 2 ? FP4_F16 : FP4_BF16);
            product.gated = trial >= 24;
            product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 1e-6F};
            product.b[1].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0x1p-18F};
        }
        fp4_judgement judgement = judge(&product, run((summation)(trial % 3), &product), NULL);
        cr_assert_neq(judgement.verdict, FP4_FAIL, "trial %d: %s", trial, judgement.reason);
        bounded += judgement.verdict == FP4_BOUNDED;
    }
    cr_assert_gt(bounded, 12);
}

Test(verdict, the_replay_decides_between_model_fail_and_bounded) {
    fp4_product product = wide_product(FP4_F32);
    const void *c = run(ASCENDING, &product);
    fp4_replay replay = {kernel, &(summation){ASCENDING}, 8, 8, 0};
    fp4_judgement judgement = judge(&product, c, &replay);
    cr_assert(judgement.verdict == FP4_MODEL && judgement.modelled == 960 && judgement.inexact > 0);
    replay.context = &(summation){DESCENDING};
    judgement = judge(&product, c, &replay);
    cr_assert(judgement.verdict == FP4_FAIL && strstr(judgement.reason, "may be what is wrong"));
    replay.unconfirmed = 1;
    cr_assert_eq(judge(&product, c, &replay).verdict, FP4_BOUNDED);
    cr_assert_eq(judge(&product, exact_outputs(&product), &replay).verdict, FP4_EXACT);
}

Test(verdict, a_replay_cannot_excuse_narrowed_sums) {
    fp4_product product = narrow_product(FP4_BF16);
    fp4_replay replay = {kernel, &(summation){NARROWED}, 8, 8, 1};
    fp4_judgement judgement = judge(&product, run(NARROWED, &product), &replay);
    cr_assert(judgement.verdict == FP4_FAIL && strstr(judgement.reason, "outside the bound"));
}

static float looked_up(const void *context, const fp4_product *product, int64_t row, int64_t col) {
    return fp4_load(product->out_type, context, row * product->b[0].rows + col);
}

Test(verdict, a_large_product_is_sampled_where_it_differs) {
    fp4_random random = {3};
    fp4_product product = {random_draft(&random, FP4_MXFP4, 1024, 64, 107, 147).matrix,
                           {random_draft(&random, FP4_MXFP4, 1536, 64, 107, 147).matrix},
                           0,
                           FP4_F32};
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0.3F};
    uint32_t *c = exact_outputs(&product);
    c[123457]++;
    fp4_replay replay = {looked_up, c, 64, 64, 0};
    fp4_judgement judgement = judge(&product, c, &replay);
    cr_assert(judgement.verdict == FP4_MODEL && judgement.modelled < judgement.outputs);
    replay.context = exact_outputs(&product);
    cr_assert_eq(judge(&product, c, &replay).verdict, FP4_FAIL);
}

Test(verdict, a_sample_touches_every_tile_and_keeps_to_its_budget) {
    enum { ROWS = 101, COLS = 203, TILES = 13 * 13 };
    for (int budget = 10; budget <= 10000; budget *= 10) {
        uint8_t *marks = scratch_memory(ROWS * COLS);
        memset(marks, FP4_DIFFERS, 600);
        fp4_sample_outputs(&(fp4_sampling){ROWS, COLS, 8, 16, 600, budget}, marks);
        int touched[TILES] = {0}, sampled = 0, differing = 0;
        for (int i = 0; i < ROWS * COLS; i++) {
            touched[i / COLS / 8 * 13 + i % COLS / 16] |= marks[i] == FP4_SAMPLED;
            sampled += marks[i] == FP4_SAMPLED;
            differing += marks[i] == FP4_SAMPLED && i < 600;
        }
        for (int tile = 0; tile < TILES; tile++)
            cr_assert(touched[tile]);
        cr_assert_leq(sampled, budget + TILES);
        cr_assert_geq(differing, budget < 800 ? budget * 3 / 4 : 600);
    }
}

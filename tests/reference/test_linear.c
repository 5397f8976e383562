#include "tests/reference/support.h"

#include <math.h>

#include "reference/linear_sums.h"
#include "tests/reference/oracle.h"

/* Any finite bits; values near 1; a few small integers, which give ties and zeros; or all bits. */
static uint32_t hard_bits(fp4_random *random, fp4_dtype type, int kind) {
    fp4_encoding to = fp4_dtype_encoding(type);
    uint32_t bits = (uint32_t)fp4_random_next(random) & (2 * to.sign - 1);
    if (kind == 0)
        return (bits & to.top) == to.top ? 0 : bits;
    if (kind == 1)
        return fp4_encode(to, (int32_t)fp4_random_next(random) * 0x1p-30);
    if (kind == 2)
        return fp4_random_below(random, 8) ? 0
                                           : fp4_encode(to, fp4_random_below(random, 257) - 128);
    return fp4_random_below(random, 40) ? bits : (bits & to.sign) | to.top;
}

static fp4_floats hard_floats(fp4_random *random, int64_t rows, int64_t cols, int kind) {
    fp4_dtype type = (fp4_dtype)fp4_random_below(random, 3);
    void *values = scratch_memory(rows * cols * fp4_dtype_size(type));
    for (int64_t i = 0; i < rows * cols; i++)
        fp4_store_bits(type, values, i, hard_bits(random, type, kind));
    /* hard_product may repeat B's first block as its last, under a large scale. */
    for (int64_t i = 0; cols >= 64 && kind == 1 && i < rows * 32; i++) {
        int64_t first = i / 32 * cols + i % 16, last = i / 32 * cols + cols - 32 + i % 32;
        fp4_store(type, values, first + i % 32 / 16 * 16, fp4_load(type, values, first));
        fp4_store(type, values, last, -fp4_load(type, values, first));
    }
    return (fp4_floats){type, rows, cols, values};
}

static fp4_linear hard_linear(fp4_random *random, int64_t m, int64_t n, int64_t blocks) {
    static const float scales[] = {0.3F, -3, 0x1p-7F};
    fp4_product product = hard_product(random, 1, n, blocks);
    int kind = fp4_random_below(random, 4);
    fp4_linear linear = {hard_floats(random, m, product.a.cols, kind), product.b[0],
                         .out_type = product.out_type};
    if (fp4_random_below(random, 2))
        linear.bias = hard_floats(random, 1, n, kind);
    if (linear.b.tensor_scale.scaling != FP4_UNSCALED && fp4_random_below(random, 2)) {
        int64_t *ends = scratch_memory(3 * sizeof *ends);
        ends[0] = ends[1] = n / 2;
        ends[2] = n;
        linear.bands = (fp4_bands){3, scales, n % 3 ? ends : NULL};
    }
    return linear;
}

static void require_fast_paths_agree(const fp4_linear *linear, int trial) {
    int64_t n = linear->b.rows, outputs = linear->a.rows * n;
    void *c[FP4_ISA_COUNT] = {0};
    for (fp4_isa isa = 0; isa < FP4_ISA_COUNT && fp4_simd_find(isa); isa++) {
        c[isa] = scratch_memory(outputs * fp4_dtype_size(linear->out_type));
        FP4_REQUIRE(fp4_linear_gemm_with(fp4_simd_find(isa), linear, c[isa], 3, NULL) == FP4_OK,
                    "trial %d", trial);
    }
    for (int64_t i = 0; i < outputs; i++) {
        float want = fp4_linear_at(linear, i / n, i % n);
        for (int isa = 0; isa < FP4_ISA_COUNT && c[isa]; isa++)
            FP4_REQUIRE(identical(fp4_load(linear->out_type, c[isa], i), want),
                        "trial %d, set %d, output %d: %a, not %a", trial, isa, (int)i,
                        fp4_load(linear->out_type, c[isa], i), want);
    }
}

Test(linear, the_definition_agrees_with_mpfr_and_every_fast_path) {
    fp4_random random = {1};
    for (int trial = 0; trial < 1500; trial++) {
        int64_t n = 3 + trial % 2;
        fp4_linear linear = hard_linear(&random, 2, n, 1 + trial % 5);
        for (int64_t i = 0; i < 2 * n; i++) {
            float ours = fp4_linear_at(&linear, i / n, i % n);
            float oracle = oracle_linear(&linear, i / n, i % n);
            FP4_REQUIRE(identical(ours, oracle), "trial %d: %a, not %a", trial, ours, oracle);
        }
        require_fast_paths_agree(&linear, trial);
    }
}

Test(linear, patches_cover_every_shape) {
    static const int64_t shapes[][3] = {{0, 16, 2},  {3, 0, 1},     {2, 5, 0},  {1, 530, 35},
                                        {197, 9, 3}, {100, 261, 1}, {7, 19, 67}};
    fp4_random random = {2};
    for (int trial = 0; trial < 2 * FP4_COUNT(shapes); trial++) {
        const int64_t *shape = shapes[trial / 2];
        fp4_linear linear = hard_linear(&random, shape[0], shape[1], shape[2]);
        require_fast_paths_agree(&linear, trial);
    }
}

/* a . (1, 1, ...) * factor + bias, in bf16. */
static float sum_of(float a0, float a1, float a2, fp4_tensor_scale scale, float bias) {
    float a[32] = {a0, a1, a2};
    fp4_linear linear = {{FP4_F32, 1, 32, a}, row_of_ones(1), .bias = {FP4_F32, 1, 1, &bias}};
    linear.b.tensor_scale = scale;
    require_fast_paths_agree(&linear, 0);
    cr_assert(identical(fp4_linear_at(&linear, 0, 0), oracle_linear(&linear, 0, 0)));
    return fp4_linear_at(&linear, 0, 0);
}

Test(linear, ties_cancellation_and_special_values) {
    fp4_tensor_scale none = {FP4_UNSCALED, 1}, thirds = {FP4_DIVIDES, 3};
    cr_assert_eq(sum_of(256, 1, 0, none, 0), 256);
    cr_assert_eq(sum_of(256, 1, 0x1p-149F, none, 0), 258);
    cr_assert_eq(sum_of(256, 1, 0, none, 0x1p-149F), 258);
    cr_assert_eq(sum_of(768, 6, 0, thirds, 1), 260);
    cr_assert_eq(sum_of(768, 6, -0x1p-100F, thirds, 1), 258);
    cr_assert_eq(sum_of(0x1p127F, 0x1p-133F, -0x1p127F, none, 0), 0x1p-133F);
    cr_assert(identical(sum_of(-3, 0, 0, thirds, 1), 0));
    cr_assert(identical(sum_of(-0x1p-149F, 0, 0, none, 0), -0.0F));
    cr_assert_eq(sum_of(0x1p127F, 0x1p127F, 0, none, -0x1p127F), 0x1p127F);
    cr_assert_eq(sum_of(INFINITY, 1, 0, (fp4_tensor_scale){FP4_DIVIDES, -3}, 1), -INFINITY);
    cr_assert(isnan(sum_of(INFINITY, -INFINITY, 0, none, 0)));
    cr_assert(isnan(sum_of(INFINITY, 0, 0, none, -INFINITY)));
    cr_assert(isnan(sum_of(INFINITY, 0, 0, (fp4_tensor_scale){FP4_MULTIPLIES, 0}, 0)));
}

Test(linear, estimates_hold_the_exact_value) {
    fp4_random random = {3};
    for (int trial = 0; trial < 300; trial++) {
        fp4_linear linear = hard_linear(&random, 2, 3, 1 + trial % 5);
        fp4_estimate estimates[6];
        FP4_REQUIRE(fp4_linear_estimates(&linear, estimates, 1, NULL) == FP4_OK, "%d", trial);
        for (int i = 0; i < 6; i++) {
            fp4_ratio exact;
            double not_finite = fp4_linear_exact(&linear, i / 3, i % 3, &exact);
            fp4_estimate near = not_finite == 0 ? fp4_ratio_estimate(&exact) : (fp4_estimate){0, 0};
            FP4_REQUIRE(not_finite == 0 ? fabs(near.value - estimates[i].value) <=
                                              near.error + estimates[i].error
                                        : identical((float)not_finite, (float)estimates[i].value),
                        "trial %d", trial);
        }
    }
}

Test(linear, a_quantized_product_keeps_its_bits_in_this_form) {
    fp4_random random = {5};
    int taken = 0;
    for (int trial = 0; trial < 400; trial++) {
        fp4_product product = hard_product(&random, 2, 3, 2);
        fp4_linear linear;
        float values[128];
        if (fp4_linear_of_product(&product, values, &linear, NULL) != FP4_OK)
            continue;
        taken++;
        for (int i = 0; i < 6; i++)
            FP4_REQUIRE(identical(fp4_linear_at(&linear, i / 3, i % 3),
                                  fp4_gemm_at(&product, i / 3, i % 3)),
                        "trial %d", trial);
        linear.bias = hard_floats(&random, 1, 3, trial % 4);
        require_fast_paths_agree(&linear, trial);
        FP4_REQUIRE(identical(fp4_linear_at(&linear, 1, 2), oracle_linear(&linear, 1, 2)),
                    "trial %d", trial);
    }
    cr_assert_gt(taken, 150);
}

Test(linear, bad_operands_are_refused) {
    float values[64] = {0}, scales[] = {1, 0};
    const fp4_linear good = {.a = {FP4_F32, 2, 32, values},
                             .b = blank_draft(FP4_NVFP4, 3, 32).matrix};
    FP4_REQUIRE_OK(fp4_linear_validate(&good, &error));
    fp4_linear bad[7] = {good, good, good, good, good, good, good};
    bad[0].a.type = FP4_F64;
    bad[1].a.cols = 16;
    bad[2].bias = (fp4_floats){FP4_F32, 1, 2, values};
    bad[3].bands = bad[4].bands = (fp4_bands){2, scales, NULL};
    bad[4].b.tensor_scale.scaling = bad[5].b.tensor_scale.scaling = FP4_MULTIPLIES;
    bad[5].bands = bad[6].bands = (fp4_bands){2, scales, (int64_t[]){1, 2}};
    bad[6].b.tensor_scale.scaling = FP4_DIVIDES;
    static const char *const words[] = {
        "not f64",     "K is 16 in A", "vector of N = 3", "multiply or divide",
        "equal bands", "ascend to 3",  "cannot be 0"};
    for (int i = 0; i < FP4_COUNT(bad); i++)
        FP4_REQUIRE_REFUSAL(fp4_linear_gemm(&bad[i], values, 1, &error), words[i]);
}

static float on_tensor_cores(const void *context, const fp4_linear *linear, int64_t row,
                             int64_t col) {
    float a[1024], b[1024];
    for (int k = 0; k < FP4_COUNT(a); k++)
        a[k] = fp4_load(FP4_BF16, linear->a.values, row * FP4_COUNT(a) + k);
    fp4_matrix_values(&linear->b, col, 0, FP4_COUNT(b), b);
    return fmaf(fp4_tensor_core_dot(context, FP4_BF16, 0, a, b, FP4_COUNT(a)),
                fp4_linear_scale(linear, col).value, fp4_linear_bias(linear, col));
}

Test(linear, judging_gives_each_verdict_and_the_error) {
    enum { M = 8, N = 32, K = 1024 };
    fp4_random random = {4};
    uint16_t a[M * K];
    for (int i = 0; i < M * K; i++)
        a[i] = (uint16_t)hard_bits(&random, FP4_BF16, 1);
    fp4_linear linear = {{FP4_BF16, M, K, a},
                         random_draft(&random, FP4_NVFP4, N, K, 0x30, 0x48).matrix,
                         .bias = {FP4_BF16, 1, N, a},
                         .out_type = FP4_F32};
    linear.b.tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0.3F};
    float got[M * N];
    for (int i = 0; i < M * N; i++)
        got[i] = on_tensor_cores(&fp4_hopper_core, &linear, i / N, i % N);
    fp4_expected *expected = NULL;
    fp4_judgement judgement;
    double ratio = 0;
    FP4_REQUIRE_OK(fp4_linear_expected_create(&linear, 2, &expected, &error));
    const struct {
        const void *got, *core;
        fp4_verdict verdict;
    } cases[] = {{fp4_expected_values(expected), NULL, FP4_EXACT},
                 {got, &fp4_hopper_core, FP4_MODEL},
                 {got, NULL, FP4_BOUNDED},
                 {got, &fp4_ampere_core, FP4_FAIL}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_linear_replay replay = {.at = cases[i].core ? on_tensor_cores : NULL, cases[i].core};
        FP4_REQUIRE_OK(fp4_linear_judge(expected, cases[i].got, &replay, &judgement, &error));
        FP4_REQUIRE_OK(fp4_error_ratio(expected, cases[i].got, &ratio, &error));
        cr_assert_eq(judgement.verdict, cases[i].verdict, "case %d: %s", i, judgement.reason);
        cr_assert(i ? ratio > 2 && ratio < 200 : ratio == 1, "%g", ratio);
    }
    for (int i = 0; i < M * N; i++)
        got[i] *= 1.0001F;
    FP4_REQUIRE_OK(fp4_judge(expected, got, NULL, &judgement, &error));
    cr_assert_eq(judgement.verdict, FP4_FAIL);
    fp4_expected_destroy(expected);
}

Test(linear, the_error_of_a_neighbour_is_as_worked_by_hand) {
    float a[64] = {256.5F, [32] = 256.5F};
    fp4_linear linear = {.a = {FP4_F32, 2, 32, a}, .b = row_of_ones(1)};
    fp4_expected *expected = NULL;
    double ratio = 0;
    FP4_REQUIRE_OK(fp4_linear_expected_create(&linear, 1, &expected, &error));
    FP4_REQUIRE_OK(fp4_error_ratio(expected, (uint16_t[]){0x4380, 0x4381}, &ratio, &error));
    cr_assert_float_eq(ratio, sqrt((0.25 + 2.25) / 0.5), 1e-12);
    FP4_REQUIRE_OK(fp4_error_ratio(expected, (uint16_t[]){0x4380, 0x7FC0}, &ratio, &error));
    cr_assert_eq(ratio, INFINITY);
    fp4_expected_destroy(expected);
}

#include "tests/reference/support.h"

#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

#include "reference/tiles.h"
#include "reference/wide.h"
#include "tests/reference/oracle.h"

static void *tiled_outputs(const fp4_simd *simd, const fp4_product *product, int workers) {
    int64_t m = product->a.rows, n = product->b[0].rows;
    /* Planned as for a long K, whose tiles are the largest. fp4_gemm's are small here. */
    fp4_cpu_tiling tiling = fp4_cpu_tiling_plan(m, n, 1 << 16, product->gated, workers);
    void *c = scratch_memory(m * n * fp4_dtype_size(product->out_type));
    void *scratch = aligned_alloc(FP4_SCRATCH_ALIGNMENT, (size_t)tiling.scratch_bytes);
    memset(scratch, 0xFF, (size_t)tiling.scratch_bytes);
    for (int64_t index = 0; index < tiling.count; index++)
        fp4_gemm_tile(simd, &tiling, product, index, scratch, c);
    free(scratch);
    return c;
}

static void require_fast_paths_agree(const fp4_product *product, int workers, int trial) {
    int64_t n = product->b[0].rows;
    const void *outputs[FP4_ISA_COUNT + 1] = {exact_outputs(product)};
    for (fp4_isa isa = 0; isa < FP4_ISA_COUNT; isa++)
        if (fp4_simd_find(isa))
            outputs[1 + isa] = tiled_outputs(fp4_simd_find(isa), product, workers);
    for (int64_t i = 0; i < product->a.rows * n; i++) {
        float want = fp4_gemm_at(product, i / n, i % n);
        for (int path = 0; path < FP4_COUNT(outputs); path++)
            FP4_REQUIRE(!outputs[path] ||
                            identical(fp4_load(product->out_type, outputs[path], i), want),
                        "trial %d, path %d, output %d: %a, not %a", trial, path, (int)i,
                        fp4_load(product->out_type, outputs[path], i), want);
    }
}

/* The only output, once the oracle and every fast path agree with the definition. */
static float agreed_output(const fp4_product *product) {
    float result = fp4_gemm_at(product, 0, 0), oracle = oracle_output(product, 0, 0);
    FP4_REQUIRE(identical(result, oracle), "%a, but the oracle has %a", result, oracle);
    require_fast_paths_agree(product, 1, 0);
    return result;
}

#define TERMS(...) (double[]){__VA_ARGS__}, FP4_COUNT(((double[]){__VA_ARGS__}))

static fp4_product sum_of(const double *terms, int count, fp4_dtype type) {
    return (fp4_product){row_of_terms(terms, count), {row_of_ones(count)}, 0, type};
}

static float rounded_sum(const double *terms, int count, fp4_dtype type) {
    fp4_product product = sum_of(terms, count, type);
    return agreed_output(&product);
}

/* silu(x) y, with x and y as tensor scales on sums of 1. */
static float gate_of(float x, float y, fp4_dtype type) {
    fp4_product product = sum_of(TERMS(1), type);
    product.gated = 1;
    product.b[1] = product.b[0];
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, x};
    product.b[1].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, y};
    return agreed_output(&product);
}

Test(gemm, the_definition_agrees_with_mpfr_on_hard_inputs) {
    fp4_random random = {1};
    for (int trial = 0; trial < 1500; trial++) {
        fp4_product product = hard_product(&random, 3, 4, 1 + trial % 5);
        for (int i = 0; i < 12; i++) {
            float got = fp4_gemm_at(&product, i / 4, i % 4);
            float want = oracle_output(&product, i / 4, i % 4);
            FP4_REQUIRE(identical(got, want), "trial %d, output %d: %a, not %a", trial, i, got,
                        want);
        }
    }
}

Test(gemm, every_instruction_set_gives_the_bits_of_the_definition) {
    fp4_random random = {2};
    for (int trial = 0; trial < 400; trial++) {
        int m = 1 + fp4_random_below(&random, 20), n = 1 + fp4_random_below(&random, 40);
        int blocks = 1 + fp4_random_below(&random, trial % 4 ? 9 : 80);
        fp4_product product = hard_product(&random, m, n, blocks);
        require_fast_paths_agree(&product, 1 + trial % 7, trial);
    }
}

Test(gemm, ragged_edges_of_large_tiles_are_right) {
    fp4_random random = {3};
    for (int gated = 0; gated < 2; gated++) {
        fp4_product product = {.gated = gated, .out_type = FP4_F16};
        product.a = random_draft(&random, FP4_NVFP4, 259, 48, 0x20, 0x40).matrix;
        for (int i = 0; i < 2; i++)
            product.b[i] = random_draft(&random, FP4_NVFP4, 533, 48, 0x20, 0x40).matrix;
        require_fast_paths_agree(&product, 1, gated);
    }
}

Test(gemm, tiles_cover_the_output_within_their_limits) {
    fp4_random random = {4};
    for (int trial = 0; trial < 20000; trial++) {
        int64_t m = 1 + fp4_random_below(&random, 1 << trial % 21);
        int64_t n = 1 + fp4_random_below(&random, 1 << trial % 19);
        int64_t k = 64 << fp4_random_below(&random, 10);
        int workers = 1 + fp4_random_below(&random, 200), gated = trial % 2;
        fp4_cpu_tiling t = fp4_cpu_tiling_plan(m, n, k, gated, workers);
        FP4_REQUIRE(t.scratch_bytes <= 48000 ||
                        workers * t.scratch_bytes <= (m + n + gated * n) * k / 2,
                    "%dx%d takes too much memory", (int)m, (int)n);
        int64_t across = t.count / t.down;
        FP4_REQUIRE(t.down * t.rows >= m && (t.down - 1) * t.rows < m && across * t.cols >= n &&
                        (across - 1) * t.cols < n && t.cols <= FP4_MAX_TILE_COLS &&
                        t.scratch_bytes < 1 << 20,
                    "%dx%d", (int)m, (int)n);
    }
}

Test(gemm, the_largest_codes_do_not_overflow_the_integer_sums) {
    for (int signs = 0; signs < 4; signs++) {
        draft a = blank_draft(FP4_MXFP4, 1, 2048), b = blank_draft(FP4_MXFP4, 1, 2048);
        memset(a.data, signs & 1 ? 0xFF : 0x77, 1024);
        memset(b.data, signs & 2 ? 0xFF : 0x77, 1024);
        fp4_product product = {a.matrix, {b.matrix}, 0, FP4_F32};
        cr_assert_eq(agreed_output(&product), (signs == 1 || signs == 2 ? -36 : 36) * 2048);
    }
}

Test(gemm, a_term_far_below_f64_breaks_a_tie) {
    cr_assert_eq(rounded_sum(TERMS(256, 1), FP4_BF16), 256);
    cr_assert_eq(rounded_sum(TERMS(256, 3), FP4_BF16), 260);
    cr_assert_eq(rounded_sum(TERMS(256, 1, 0x1p-120), FP4_BF16), 258);
    cr_assert_eq(rounded_sum(TERMS(256, 3, -0x1p-120), FP4_BF16), 258);
    cr_assert_eq(rounded_sum(TERMS(0x1p120, 0x1p-120, -0x1p120), FP4_F32), 0x1p-120F);
}

Test(gemm, partial_sums_are_never_narrowed) {
    cr_assert_eq(rounded_sum(TERMS(256, 1, 1), FP4_BF16), 258);
    cr_assert_eq(rounded_sum(TERMS(2048, 1, 1), FP4_F16), 2050);
}

Test(gemm, each_element_of_k_counts_once) {
    fp4_product product = {row_of_ones(2), {row_of_ones(2)}, 0, FP4_BF16};
    cr_assert_eq(agreed_output(&product), 64);
}

Test(gemm, overflow_starts_at_the_midpoint_past_the_largest_number) {
    cr_assert_eq(rounded_sum(TERMS(65536, -16), FP4_F16), INFINITY);
    cr_assert_eq(rounded_sum(TERMS(65536, -16, -0x1p-100), FP4_F16), 65504);
    cr_assert_eq(rounded_sum(TERMS(-0x1p127, -0x1p127), FP4_F32), -INFINITY);
}

Test(gemm, an_exact_zero_is_positive_and_underflow_keeps_its_sign) {
    cr_assert(identical(rounded_sum(TERMS(-1, 1), FP4_F16), 0.0F));
    cr_assert(identical(rounded_sum(TERMS(-0x1p-25), FP4_F16), -0.0F));
    cr_assert_eq(rounded_sum(TERMS(-0x1p-25, -0x1p-127), FP4_F16), -0x1p-24F);
    fp4_product product = sum_of(TERMS(-1), FP4_F16);
    product.a.tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0};
    cr_assert(identical(agreed_output(&product), 0.0F));
}

Test(gemm, a_divisor_divides_exactly) {
    /* 771 / 3 = 257 is a tie, which goes down to 256. 771 * fl(1/3) is just over it. */
    fp4_product product = sum_of(TERMS(768, 3), FP4_BF16);
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_DIVIDES, 3};
    cr_assert_eq(agreed_output(&product), 256);
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 1.0F / 3};
    cr_assert_eq(agreed_output(&product), 258);
}

Test(gemm, a_nan_scale_spoils_its_whole_row_or_column_even_against_zeros) {
    for (fp4_format format = FP4_MXFP4; format <= FP4_NVFP4; format++) {
        draft a = blank_draft(format, 3, 32), b = blank_draft(format, 4, 32);
        int blocks = 32 / fp4_block_size(format);
        a.scales[1 * blocks] = b.scales[2 * blocks] = 0xFF;
        fp4_product product = {a.matrix, {b.matrix}, 0, FP4_F32};
        const float *c = exact_outputs(&product);
        for (int i = 0; i < 12; i++)
            cr_assert(identical(c[i], i / 4 == 1 || i % 4 == 2 ? NAN : 0));
    }
}

Test(gemm, empty_operands_give_zeros_or_nothing) {
    fp4_product product = {
        blank_draft(FP4_NVFP4, 2, 0).matrix, {blank_draft(FP4_NVFP4, 3, 0).matrix}, 0, FP4_F32};
    float c[6] = {1, 1, 1, 1, 1, 1};
    FP4_REQUIRE_OK(fp4_gemm(&product, c, 0, &error));
    cr_assert_arr_eq(c, (float[6]){0}, sizeof c);
    product.a.rows = 0;
    FP4_REQUIRE_OK(fp4_gemm(&product, NULL, 0, &error));
}

Test(gemm, operands_that_do_not_fit_are_refused_with_the_cause) {
    const fp4_product good = {row_of_ones(1), {row_of_ones(1), row_of_ones(1)}, 1, FP4_F16};
    fp4_product bad[7] = {good, good, good, good, good, good, good};
    bad[0].b[0].cols = 64;
    bad[1].b[1].format = FP4_NVFP4;
    bad[2].b[1].rows = 2;
    bad[3].a.cols = 48;
    bad[4].out_type = FP4_F64;
    bad[5].a.tensor_scale = (fp4_tensor_scale){FP4_DIVIDES, 0};
    bad[6].b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, NAN};
    static const char *const causes[] = {"K is 32 in A, but 64 in B",
                                         "B2 is nvfp4",
                                         "2 in B2",
                                         "multiple of 32",
                                         "not f64",
                                         "cannot be 0",
                                         "finite"};
    for (int i = 0; i < FP4_COUNT(bad); i++)
        FP4_REQUIRE_REFUSAL(fp4_gemm(&bad[i], NULL, 0, &error), causes[i]);
}

Test(gate, silu_of_a_large_x_is_just_under_it) {
    cr_assert_eq(gate_of(293, 7, FP4_F16), 2050);
    cr_assert_eq(gate_of(293, -7, FP4_F16), -2050);
    cr_assert_eq(gate_of(293 * 0x1p100F, 7 * 0x1p-100F, FP4_F16), 2050);
    cr_assert_eq(gate_of(4095, 16, FP4_F16), 65504);
}

Test(gate, silu_of_a_tiny_x_is_just_over_half_of_it) {
    cr_assert_eq(gate_of(0x1p-100F, 2049 * 0x1p101F, FP4_F16), 2050);
    cr_assert_eq(gate_of(-0x1p-100F, 2051 * 0x1p101F, FP4_F16), -2050);
}

Test(gate, applies_silu_to_the_first_product) {
    cr_assert_eq(gate_of(20, -2, FP4_F16), -40);
    cr_assert_float_eq(gate_of(-2, 20, FP4_F16), -4.768, 0.002);
}

Test(gate, a_very_negative_x_underflows_with_a_sign) {
    cr_assert(identical(gate_of(-1e30F, 3e38F, FP4_F32), -0.0F));
    cr_assert(identical(gate_of(-800, -1, FP4_F32), 0.0F));
    cr_assert(identical(gate_of(-800, 0, FP4_F32), 0.0F));
    cr_assert_lt(gate_of(-95, 1, FP4_BF16), 0);
}

/* y is built from over 60 bits of midpoint / silu(x), so the result is that near a midpoint. */
Test(gate, results_nearer_to_a_midpoint_than_f64_can_tell_round_correctly) {
    fp4_random random = {5};
    mpfr_t rest, silu;
    mpfr_inits2(400, rest, silu, (mpfr_ptr)0);
    for (int trial = 0; trial < 60; trial++) {
        float x = (float)(fp4_random_below(&random, 4000) - 1999.5) / 128;
        mpfr_set_d(silu, -x, MPFR_RNDN);
        mpfr_exp(silu, silu, MPFR_RNDN);
        mpfr_add_ui(silu, silu, 1, MPFR_RNDN);
        mpfr_d_div(silu, x, silu, MPFR_RNDN);
        mpfr_d_div(rest, 2049 + 2 * fp4_random_below(&random, 1000), silu, MPFR_RNDN);
        double terms[80] = {0};
        for (int i = 0; i < FP4_COUNT(terms) && mpfr_get_exp(rest) > -120; i++) {
            terms[i] = ldexp(mpfr_sgn(rest), (int)mpfr_get_exp(rest) - 1);
            mpfr_sub_d(rest, rest, terms[i], MPFR_RNDN);
        }
        double one[80] = {1};
        fp4_product product = {
            row_of_ones(80), {row_of_terms(one, 80), row_of_terms(terms, 80)}, 1, FP4_F16};
        product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, x};
        cr_assert_geq(agreed_output(&product), 2048);
    }
    mpfr_clears(rest, silu, (mpfr_ptr)0);
}

Test(gate, the_wide_exponential_is_good_to_1900_bits) {
    static const double arguments[] = {-4096, -2048, -37.25, -0x1p-500, 1.0 / 3, 700, 4096};
    mpfr_t got, want;
    mpfr_inits2(2200, got, want, (mpfr_ptr)0);
    for (int i = 0; i < FP4_COUNT(arguments); i++) {
        fp4_wide x;
        fp4_wide_set_double(&x, arguments[i]);
        fp4_wide_exp(&x);
        mpfr_set_zero(got, 1);
        for (int limb = 0; limb < x.count; limb++) {
            mpfr_set_ui_2exp(want, x.limbs[limb], 32 * (x.place + limb), MPFR_RNDN);
            mpfr_add(got, got, want, MPFR_RNDN);
        }
        mpfr_set_d(want, arguments[i], MPFR_RNDN);
        mpfr_exp(want, want, MPFR_RNDN);
        mpfr_sub(got, got, want, MPFR_RNDN);
        cr_assert_lt(mpfr_get_exp(got), mpfr_get_exp(want) - 1900, "e^%g", arguments[i]);
    }
    mpfr_clears(got, want, (mpfr_ptr)0);
}

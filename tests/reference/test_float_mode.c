#include <fenv.h>

#include "reference/float_mode.h"
#include "tests/reference/support.h"

enum { M = 40, K = 8192 }; /* enough for the work to go to other threads */

/* Everything that the public functions make of values near f32's least. */
typedef struct results {
    uint8_t data[2][M * K / 2], scales[2][M * K / 16];
    float values[M * K], row[K], c[3][M * M], scalars[8];
    fp4_interval bounds[M * M];
    fp4_verdict verdict;
} results;

static void compute(const float *x, results *out) {
    fp4_floats floats = {FP4_F32, M, K, x};
    fp4_matrix tiny, nv;
    fp4_random random = {2};
    FP4_REQUIRE_OK(
        fp4_quantize(FP4_MX_FLOOR, &floats, NULL, out->data[0], out->scales[0], &tiny, 2, &error));
    FP4_REQUIRE_OK(fp4_quantize(FP4_NV_MODELOPT, &floats, &(float){0x1.3p-120F}, out->data[1],
                                out->scales[1], &nv, 2, &error));
    FP4_REQUIRE_OK(fp4_dequantize(&tiny, FP4_F32, out->values, 2, &error));
    fp4_matrix_values(&tiny, 0, 0, K, out->row);
    fp4_product product = {
        tiny, {random_draft(&random, FP4_MXFP4, M, K, 115, 120).matrix}, 0, FP4_F32};
    fp4_linear linear = {.a = floats, .b = product.b[0], .out_type = FP4_F32};
    FP4_REQUIRE_OK(fp4_gemm(&product, out->c[0], 2, &error));
    FP4_REQUIRE_OK(fp4_gemm_bounds(&product, out->bounds, 2, &error));
    FP4_REQUIRE_OK(fp4_linear_gemm(&linear, out->c[1], 2, &error));
    fp4_expected *expected = NULL;
    fp4_judgement judgement;
    FP4_REQUIRE_OK(fp4_expected_create(&product, 2, &expected, &error));
    FP4_REQUIRE_OK(fp4_judge(expected, out->c[2], NULL, &judgement, &error));
    fp4_expected_destroy(expected);
    out->verdict = judgement.verdict;
    const float ones[16] = {1, 1, 1};
    float *scalar = out->scalars;
    *scalar++ = fp4_gemm_at(&product, 1, 2);
    *scalar++ = fp4_linear_at(&linear, 1, 2);
    *scalar++ = fp4_e8m0_value(0);
    *scalar++ = fp4_bf16_value(fp4_bf16_round(0x1.234p-130F));
    *scalar++ = fp4_e4m3_value(fp4_e4m3_round(1.01F));
    *scalar++ = fp4_load(FP4_F64, &(double){0x1.0000001p-130}, 0);
    *scalar++ = fp4_tensor_core_dot(&fp4_hopper_core, FP4_BF16, 0, out->row, ones, 16);
    *scalar = fp4_tensor_core_step(&fp4_hopper_core, FP4_BF16, 0x1p-130F, out->row, ones);
}

Test(float_mode, of_the_caller_changes_no_result_and_is_kept) {
    float *x = scratch_memory(sizeof(float) * M * K);
    fp4_random random = {1};
    for (int i = 0; i < M * K; i++)
        x[i] = fp4_bits_float((uint32_t)fp4_random_next(&random) & 0x81FFFFFF);
    results *usual = scratch_memory(sizeof *usual), *other = scratch_memory(sizeof *other);
    compute(x, usual);
    cr_assert_eq(usual->verdict, FP4_FAIL);
    uint64_t control = fp4_float_control();
    for (int flushes = 0; flushes < 2; flushes++) {
        cr_assert_eq(fesetround(FE_UPWARD), 0);
        if (flushes) /* and round toward zero */
            fp4_set_float_control(control | FP4_FLOAT_MODE_BITS);
        uint64_t before = fp4_float_control() & FP4_FLOAT_MODE_BITS;
        compute(x, other);
        uint64_t after = fp4_float_control() & FP4_FLOAT_MODE_BITS;
        cr_assert_eq(fesetround(FE_TONEAREST), 0);
        fp4_set_float_control(control);
        cr_expect(before != 0 && after == before);
        cr_expect_arr_eq(other, usual, sizeof *usual);
    }
}

#include "tests/reference/support.h"

#include <math.h>

#include "experiments/problems/parts/linear.h"
#include "tests/support/shell.h"

static fp4_inputs inputs;

static void finish(void) {
    fp4_inputs_free(&inputs);
    shell_close();
}

TestSuite(weight_only, .init = shell_open, .fini = finish);

#define IN_F32 "fp4lab check --plugin $PLUGINS/weight_only.so --variant '*/in_f32' --csv rows.csv "

static fp4_linear generate(fp4_problem problem, fp4_shape shape, fp4_data kind, uint64_t seed) {
    fp4_inputs_free(&inputs);
    fp4_instance instance = fp4_instance_of(&(fp4_task){problem, shape, FP4_BF16, 1});
    FP4_REQUIRE_OK(fp4_inputs_create(&instance, &inputs, &error));
    FP4_REQUIRE_OK(fp4_generate(&inputs, kind, seed, 0, &error));
    return fp4_inputs_linear(&inputs);
}

static uint64_t mix(uint64_t sum, const void *bytes, int64_t count) {
    for (int64_t i = 0; bytes && i < count; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001B3);
    return sum;
}

/* A change here makes old results unrepeatable from their seeds. */
Test(weight_only, the_data_has_the_pinned_bytes_on_every_machine) {
    static const uint64_t pinned[] = {0x06A3453768E36469, 0xD30992C892E55138};
    for (int i = 0; i < FP4_COUNT(pinned); i++) {
        uint64_t sum = 0;
        for (fp4_data kind = 0; kind < FP4_DATA_COUNT; kind++) {
            generate(FP4_MXFP4_W4A16 + i, (fp4_shape){9, 64, 288, 1}, kind, 1);
            for (const fp4_buffer_spec *each = fp4_buffers_of(&inputs.instance); each->name; each++)
                sum = mix(sum, fp4_args_get(&inputs.host.args, each->place),
                          fp4_plain_bytes(each, &inputs.instance));
        }
        cr_expect_eq(sum, pinned[i], "%d: 0x%016llX", i, (unsigned long long)sum);
    }
}

Test(weight_only, outliers_have_a_bias_and_in_nvfp4_three_bands_in_either_direction) {
    for (uint64_t seed = 1; seed <= 2; seed++) {
        fp4_linear linear =
            generate(FP4_NVFP4_W4A16, (fp4_shape){1, 128, 64, 1}, FP4_DATA_OUTLIERS, seed);
        const float *f = linear.bands.values;
        cr_expect_eq(linear.b.tensor_scale.scaling, seed == 1 ? FP4_MULTIPLIES : FP4_DIVIDES);
        cr_expect(f[0] == f[3] && f[3] != f[4] && f[4] == f[5] && f[5] != f[6] && f[6] == f[7]);
        cr_expect_not_null(linear.bias.values);
    }
    fp4_linear linear = generate(FP4_MXFP4_W4A16, (fp4_shape){1, 16, 64, 1}, FP4_DATA_OUTLIERS, 1);
    cr_expect(linear.bias.values && linear.bands.count == 0);
}

Test(weight_only, no_order_of_f32_sums_can_round_narrow_data_which_has_all_8_bits) {
    static const int64_t ks[] = {32, 6976, 28672, 1 << 17};
    for (int trial = 0; trial < 2 * FP4_COUNT(ks); trial++) {
        fp4_shape shape = {2, 48, ks[trial / 2], 1};
        fp4_linear linear =
            generate(FP4_MXFP4_W4A16 + trial % 2, shape, FP4_DATA_NARROW, (uint64_t)trial / 2);
        fp4_expected *expected = NULL;
        const fp4_interval *allowed = NULL;
        FP4_REQUIRE_OK(fp4_linear_expected_create(&linear, 1, &expected, &error));
        FP4_REQUIRE_OK(fp4_expected_envelope(expected, &allowed, &error));
        int loose = 0, odd = 0;
        for (int i = 0; i < 2 * 48; i++)
            loose += allowed[i].low != allowed[i].high;
        for (int64_t i = 0; i < shape.k; i++)
            odd += ((const uint16_t *)linear.a.values)[i] & 1;
        fp4_expected_destroy(expected);
        cr_expect(loose == 0 && odd > 4, "trial %d: %d loose, %d odd", trial, loose, odd);
    }
}

Test(weight_only, special_activations_reach_the_ends_of_bf16) {
    fp4_linear linear = generate(FP4_NVFP4_W4A16, (fp4_shape){8, 16, 64, 1}, FP4_DATA_SPECIAL, 1);
    int subnormal = 0, huge = 0, infinite = 0, nans = 0, minus_zeros = 0;
    for (int i = 0; i < 8 * 64; i++) {
        float value = fp4_load(FP4_BF16, linear.a.values, i);
        subnormal += fpclassify(value) == FP_SUBNORMAL;
        huge += isfinite(value) && fabsf(value) >= 0x1p96F;
        infinite += isinf(value) != 0;
        nans += isnan(value) != 0;
        minus_zeros += value == 0 && signbit(value);
    }
    cr_expect(subnormal && huge && minus_zeros && infinite == 1 && nans == 1);
}

Test(weight_only, an_f32_kernel_on_packed_weights_passes_and_wide_data_shows_its_rounding) {
    shell_result result = shell_run(IN_F32 "--shape 9x48x336,1x16x64");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 2 * FP4_DATA_COUNT);
    const fp4_row *wide = &rows->items[FP4_DATA_WIDE];
    cr_expect(wide->verdict == FP4_MODEL && wide->inexact > 20, "%s", result.out);
    cr_expect_eq(rows->items[FP4_DATA_NARROW].verdict, FP4_EXACT);
}

Test(weight_only, faults_of_the_bias_the_factors_and_the_last_bit_fail) {
    shell_run(IN_F32
              "--shape 9x48x336 --config fault=1,2,3,4 --data outliers,narrow --no-diagnose");
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 8);
    for (int i = 0; i < 8; i++)
        cr_expect_eq(rows->items[i].verdict, FP4_FAIL, "%s", rows->items[i].config);
}

Test(weight_only, a_saved_case_is_a_users_layer_and_gives_the_same_output) {
    shell_result result =
        shell_run("fp4lab run --variant nvfp4-w4a16/cpu/auto --shape 3x16x48 --data special -o "
                  "case && cd case && "
                  "ls && fp4lab check --a a.npy --b b --bias bias.npy --variant '*/cpu/01*' && "
                  "fp4lab bench --b b --recipe none --m 2 --variant '*/cpu/01*' --seconds 0.001");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "b.divisor.npy");
    EXPECT_TEXT(result.out, "nvfp4-w4a16/cpu/01_plain  3x16x48    files     exact");
    EXPECT_TEXT(result.out, "nvfp4-w4a16/cpu/01_plain  2x16x48    files     stream    exact");

    fp4_own_data own = {.problem = FP4_NVFP4_W4A16, .has_a = 1};
    fp4_own_files files = {.product.operands = {{shell_path("case/a.npy")}, {shell_path("case/b")}},
                           .bias = shell_path("case/bias.npy")};
    fp4_linear drawn = generate(own.problem, (fp4_shape){3, 16, 48, 1}, FP4_DATA_SPECIAL, 1);
    uint16_t expected[3 * 16], got[3 * 16];
    FP4_REQUIRE_OK(fp4_linear_gemm(&drawn, expected, 1, &error));
    generate(own.problem, (fp4_shape){3, 16, 48, 1}, FP4_DATA_WIDE, 1);
    FP4_REQUIRE_OK(fp4_linear_files_load(&own, &files, &error));
    FP4_REQUIRE_OK(fp4_linear_files_fill(&inputs, &own, (fp4_draw){1, 0}, &error));
    fp4_linear loaded = fp4_inputs_linear(&inputs);
    FP4_REQUIRE_OK(fp4_linear_gemm(&loaded, got, 1, &error));
    cr_expect_arr_eq(got, expected, sizeof got);
    fp4_pool_free(&own.pool);

    shell_expect_refusal("fp4lab check --b case/b --bias case/a.npy", "48 values, but B's N is 16");
    shell_expect_refusal("fp4lab check --b case/b --bias case/c.npy", "a bias is one row");
    shell_expect_refusal("fp4lab check --b case/b --a case/b --recipe none", "only B may be");
    shell_expect_refusal("fp4lab check --b case/a.npy --recipe none", "B must come quantized");
    shell_expect_refusal("fp4lab check --bias case/bias.npy", "--bias needs --b");
}

Test(weight_only, a_false_claim_of_invariance_is_caught_whatever_data_was_asked_for) {
    static const char *const notes[] = {"invariant in 12 more calls of up to 600 tokens",
                                        "of 24 with", "as token 64 of 100",
                                        "of 3 with constant_weights=0"};
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        shell_run(IN_F32
                  "--shape 3x48x336 --config halves=0,1,2,3 --option invariant=0,1 --data %s",
                  is_wide ? "wide" : "narrow");
        const fp4_rows *rows = shell_rows("rows.csv");
        cr_assert_eq(rows->count, 8);
        for (int i = 0; i < 8; i++)
            cr_expect_eq(rows->items[i].verdict == FP4_FAIL, i > 4, "%s", rows->items[i].note);
        for (int i = 0; i < FP4_COUNT(notes); i++)
            EXPECT_TEXT(rows->items[4 + i].note, notes[i]);
    }
}

Test(weight_only, rows_give_the_error_and_say_whether_reruns_agree) {
    shell_result result =
        shell_run(IN_F32 "--shape 9x48x336 --config fault=0,1,4,5 --data outliers");
    const fp4_row *rows = shell_rows("rows.csv")->items;
    cr_expect(rows[0].error >= 1 && rows[0].error < 1.01 && rows[0].repeatable == FP4_REPEATABLE);
    cr_expect(rows[2].error > 2 && rows[2].error < 10, "%g", rows[2].error);
    cr_expect_eq(rows[3].repeatable, FP4_NOT_REPEATABLE, "%s", result.out);
    EXPECT_TEXT(rows[1].note, "cause: bias");
}

Test(weight_only, a_saved_case_keeps_its_bands) {
    shell_result result = shell_run(
        "fp4lab run --variant nvfp4-w4a16/cpu/auto --shape 3x64x48 --data outliers -o case "
        "&& " IN_F32
        "--a case/a.npy --b case/b --bias case/bias.npy --config fault=0,3 --no-diagnose");
    cr_assert_eq(result.status, 1, "%s%s", result.out, result.err);
    const fp4_row *rows = shell_rows("rows.csv")->items;
    cr_expect(rows[0].verdict <= FP4_MODEL && rows[1].verdict == FP4_FAIL, "%s", result.out);
}

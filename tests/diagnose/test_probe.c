#include "tests/diagnose/layer.h"

static fp4_probe probe_on(fp4_dense like, defects how, int count) {
    fp4_probe probe;
    FP4_REQUIRE_OK(
        fp4_probe_weights(like, (fp4_dense_kernel){run_defective, &how}, &probe, &error));
    cr_assert_eq(probe.count, count, "%d: %s %s", probe.count, probe.faults[0].finding,
                 probe.faults[1].finding);
    return probe;
}

static fp4_probe probe_of(fp4_format format, int64_t m, defects how, int count) {
    fp4_linear linear = with_bias(normal_layer(format, m, 32, 128, 1));
    return probe_on((fp4_dense){.linear = &linear}, how, count);
}

static uint8_t other_nibble_in_aiter(const fp4_matrix *b, int64_t row, int64_t k) {
    return code_as_in_aiter(b, row, k ^ 1);
}

static uint8_t code_of_turned_row(const fp4_matrix *b, int64_t row, int64_t k) {
    return plain_code(b, (row + 3) % b->rows, (k + 2) % b->cols);
}

static uint8_t scale_of_next_block(const fp4_matrix *b, int64_t row, int64_t block) {
    return plain_scale(b, row, block ^ 1);
}

static float without_the_tail(float value, float factor, int64_t k) {
    return k < 96 ? value * factor : 0;
}

static float plus_one(float sum, float factor, float bias, int64_t row, int64_t col) {
    return sum * factor + bias + (float)((row + col) % 3);
}

static float last_output_off(float sum, float factor, float bias, int64_t row, int64_t col) {
    return (sum * factor + bias) * (row == 31 && col == 31 ? 1.01F : 1);
}

Test(probe, finds_nothing_in_a_kernel_that_reads_its_weights_right) {
    cr_expect_lt(probe_of(FP4_MXFP4, 32, (defects){0}, 0).calls, 40);
    probe_of(FP4_NVFP4, 5, (defects){0}, 0);
    probe_of(FP4_NVFP4, 16, (defects){.weight = without_the_tail}, 0);
    probe_of(FP4_MXFP4, 16, (defects){.epilogue = plus_one}, 0);
    probe_of(FP4_MXFP4, 32, (defects){.epilogue = last_output_off}, 0);
}

Test(probe, reports_two_faults_at_once) {
    fp4_probe probe =
        probe_of(FP4_MXFP4, 16, (defects){other_nibble, .code_value = code_as_int4}, 2);
    expect_diagnosis(&probe.faults[0], "nibble-order", "swapped");
    expect_diagnosis(&probe.faults[1], "code-decode", "0, 1, 2, 3, 4, 5, 6, 7, -8, -7");
    probe =
        probe_of(FP4_NVFP4, 1, (defects){.scale = scale_as_in_8x4, .scale_value = scale_halved}, 2);
    expect_diagnosis(&probe.faults[0], "scale-layout", "8x4");
    expect_diagnosis(&probe.faults[1], "scale-decode", "half");
    probe = probe_of(FP4_MXFP4, 32, (defects){.code = other_nibble_in_aiter}, 2);
    expect_diagnosis(&probe.faults[0], "weight-layout", "aiter-weight");
    expect_diagnosis(&probe.faults[1], "nibble-order", "swapped");
}

Test(probe, spells_out_addresses_that_are_not_listed) {
    fp4_probe probe =
        probe_of(FP4_NVFP4, 32, (defects){code_of_turned_row, .scale = scale_of_next_block}, 2);
    expect_diagnosis(&probe.faults[0], "weight-layout", "(0, 0) from (3, 2), (0, 1) from (3, 3)");
    expect_diagnosis(&probe.faults[1], "scale-layout", "(0, 0) from (0, 1)");
}

Test(probe, takes_a_quantized_a_but_no_gate) {
    fp4_random random = {1};
    fp4_matrix b = random_draft(&random, FP4_NVFP4, 32, 128, 0x30, 0x40).matrix;
    fp4_product product = {b, {b, b}, 0, FP4_F16};
    fp4_dense like = {.product = &product};
    fp4_probe probe = probe_on(like, (defects){other_nibble, .scale = scale_as_in_8x4}, 2);
    expect_diagnosis(&probe.faults[0], "nibble-order", "in B");
    expect_diagnosis(&probe.faults[1], "scale-layout", "in B");
    product.gated = 1;
    cr_expect_eq(fp4_probe_weights(like, (fp4_dense_kernel){run_defective, NULL}, &probe, NULL),
                 FP4_UNSUPPORTED);
}

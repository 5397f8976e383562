#include <math.h>

#include "reference/compare.h"
#include "tests/files/support.h"

TestSuite(compare, .init = shell_open, .fini = files_close);

static fp4_comparison compare_floats(int rows, int cols, const float *expected, const float *got) {
    fp4_comparison comparison;
    FP4_REQUIRE_OK(fp4_comparison_begin(&comparison, rows, cols, FP4_BF16, &error));
    int cut = rows * cols / 2 + 1; /* inside a row */
    fp4_comparison_add(&comparison, &(fp4_floats){FP4_F32, 1, cut, expected},
                       &(fp4_floats){FP4_F32, 1, cut, got});
    fp4_comparison_add(&comparison, &(fp4_floats){FP4_F32, 1, rows * cols - cut, expected + cut},
                       &(fp4_floats){FP4_F32, 1, rows * cols - cut, got + cut});
    return comparison;
}

Test(compare, gives_each_statistic) {
    fp4_comparison c =
        compare_floats(2, 3, (float[]){1, 256, -4, 0, 8, 2}, (float[]){1, 258, -3, 0, 8, 2.5F});
    cr_expect(c.count == 6 && c.bit_equal == 3 && c.mismatches == 3 && c.not_finite == 0);
    cr_expect(c.absolute.largest == 2 && fp4_spread_mean(c.absolute) == 3.5 / 6);
    cr_expect(c.relative.largest == 0.25 && c.relative.count == 5);
    cr_expect(c.ulps.largest == 32 && c.ulps.total == 1 + 32 + 32);
    cr_expect(c.expected_magnitudes == 271 && c.got_magnitudes == 272.5);
    cr_expect(c.worst_count == 3 && c.worst[0].got == 258 && c.worst[2].row == 1 &&
              c.worst[2].col == 2);
    cr_expect(c.by_row.lines[0].mismatches == 2 && c.by_row.lines[1].absolute.largest == 0.5);
    cr_expect(c.by_col.lines[0].mismatches == 0 && c.by_col.lines[2].absolute.total == 1.5);
    fp4_comparison_free(&c);
}

Test(compare, nan_is_a_mismatch_unless_both_sides_have_it) {
    fp4_comparison c =
        compare_floats(1, 8, (float[]){1, NAN, NAN, 1, INFINITY, INFINITY, 0, INFINITY},
                       (float[]){1e30F, -NAN, 1, NAN, INFINITY, -INFINITY, -0.0F, NAN});
    cr_expect(c.bit_equal == 1 && c.mismatches == 5 && c.not_finite == 4);
    cr_expect(c.worst[0].col == 2 && c.worst[4].col == 0);
    cr_expect(isfinite(c.absolute.total) && isfinite(c.ulps.total));
    fp4_comparison_free(&c);
}

Test(compare, a_very_long_row_shares_lines_among_neighbours) {
    int count = FP4_MAX_PROFILE + 1;
    float *zeros = scratch_memory(count * 4L);
    float *got = scratch_memory(count * 4L);
    got[count - 1] = 1;
    fp4_comparison c = compare_floats(1, count, zeros, got);
    cr_expect(c.by_col.width == 2 && c.by_col.lines[c.by_col.count - 1].mismatches == 1);
    fp4_comparison_free(&c);
}

Test(compare, codes_under_nan_scales_and_signs_of_zero_do_not_count) {
    draft a = blank_draft(FP4_NVFP4, 1, 48);
    draft b = blank_draft(FP4_NVFP4, 1, 48);
    a.scales[0] = 0x7F;
    b.scales[0] = 0xFF;
    set_code(&b, 0, 3, 5);
    set_code(&b, 0, 17, 8);
    write_matrix("@a", &a.matrix);
    write_matrix("@b", &b.matrix);
    SUCCEEDS("compare @a @b");
    b.scales[2]++; /* of a block of zeros, so that no value shows it */
    write_matrix("@b", &b.matrix);
    const char *account = DIFFERS("compare @a @b");
    EXPECT_TEXT(account, "scale bytes that differ: 1; codes: 0, and 1 in the sign of 0");
}

static void write_pair(const char *path, fp4_element element, const void *values) {
    write_array(path, (fp4_array){element, 2, {1, 2}, values, ""});
}

Test(compare, bare_16_bit_results_take_the_other_files_type) {
    write_pair("@bits.npy", FP4_ELEMENT_BITS16, (uint16_t[]){0x3C00, 0x3C01});
    write_pair("@f16.npy", FP4_ELEMENT_F16, (uint16_t[]){0x3C00, 0x3C01});
    write_pair("@f32.npy", FP4_ELEMENT_F32, (float[]){1, 0x1.004p0F});
    write_pair("@near.npy", FP4_ELEMENT_BITS16, (uint16_t[]){0x3C00, 0x3C03});
    SUCCEEDS("compare @bits.npy @f16.npy");
    SUCCEEDS("compare @f32.npy @bits.npy");
    DIFFERS("compare @f32.npy @bits.npy --out-type bf16");
    const char *as_bf16 = DIFFERS("compare @bits.npy @near.npy");
    const char *as_f16 = DIFFERS("compare @bits.npy @near.npy --out-type f16");
    EXPECT_TEXT(as_bf16, "ulps of bf16                 2");
    EXPECT_TEXT(as_f16, "ulps of f16                  2");
}

Test(compare, f32_counts_as_the_type_that_its_values_fit_and_f64_is_not_narrowed) {
    write_pair("@a.npy", FP4_ELEMENT_F32, (float[]){1, 256});
    write_pair("@b.npy", FP4_ELEMENT_F32, (float[]){1, 258});
    write_pair("@c.npy", FP4_ELEMENT_F32, (float[]){1, 256.001F});
    write_pair("@d.npy", FP4_ELEMENT_F64, (double[]){1, 256 + 1e-9});
    const char *fitting = DIFFERS("compare @a.npy @b.npy");
    const char *finer = DIFFERS("compare @a.npy @c.npy");
    EXPECT_TEXT(fitting, "ulps of bf16                 1");
    EXPECT_TEXT(finer, "ulps of f32");
    DIFFERS("compare @a.npy @d.npy");
}

Test(compare, shapes_must_agree_but_for_merged_rows) {
    static const float zeros[12] = {0};
    write_array("@a.npy", (fp4_array){FP4_ELEMENT_F32, 3, {2, 3, 2}, zeros, ""});
    write_array("@b.npy", (fp4_array){FP4_ELEMENT_F32, 3, {6, 2, 1}, zeros, ""});
    write_array("@c.npy", (fp4_array){FP4_ELEMENT_F32, 3, {3, 2, 2}, zeros, ""});
    write_array("@d.npy", (fp4_array){FP4_ELEMENT_F32, 2, {2, 6}, zeros, ""});
    SUCCEEDS("compare @a.npy @b.npy");
    REFUSES("c.npy: its shape is [3, 2, 2]", "compare @a.npy @c.npy");
    REFUSES("d.npy: its shape is [2, 6]", "compare @b.npy @d.npy");
}

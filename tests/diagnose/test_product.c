#include <math.h>

#include "experiments/harness/predict/predict.h"
#include "tests/diagnose/kernel.h"
#include "tests/diagnose/layer.h"

TestSuite(diagnose, .init = shell_open, .fini = files_close);

static const fp4_shape SHAPE = {33, 48, 320, 1};

static kernel mx(uint64_t seed) {
    return correct_kernel(FP4_MXFP4_MM, SHAPE, FP4_DATA_CONTEST, seed);
}

static kernel dual(uint64_t seed) {
    return correct_kernel(FP4_NVFP4_DUAL, SHAPE, FP4_DATA_OUTLIERS, seed);
}

static void expect_output(const kernel *k, const void *got, const char *cause, const char *words) {
    fp4_diagnosis found = diagnose_output(k, got);
    expect_diagnosis(&found, cause, words);
}

static void expect_cause(kernel k, const char *cause, const char *words) {
    expect_output(&k, run_kernel(&k), cause, words);
}

static kernel with_swapped_nibbles(kernel k, int operand) {
    const draft *seen = &k.seen[operand];
    for (int64_t i = 0; i < seen->matrix.rows * seen->matrix.cols / 2; i++)
        seen->data[i] = (uint8_t)(seen->data[i] << 4 | seen->data[i] >> 4);
    return k;
}

Test(diagnose, names_nibble_order_in_each_operand) {
    expect_cause(with_swapped_nibbles(mx(1), 0), "nibble-order", "swapped");
    expect_cause(with_swapped_nibbles(dual(1), 2), "nibble-order", "in B2,");
    expect_cause(with_swapped_nibbles(with_swapped_nibbles(mx(1), 0), 1), "none", "exact");
    kernel k = with_swapped_nibbles(mx(2), 1);
    fp4_diagnosis found = diagnose_output(&k, run_kernel(&k));
    EXPECT_TEXT(found.alternative, "in B,"); /* the same products as a swap in A */
    k = mx(3);
    for (int64_t i = 0; i < SHAPE.n * SHAPE.k; i++) {
        uint8_t byte = k.given.product.b[0].data[i / 32 * 16 + i % 16];
        set_code(&k.seen[1], i / SHAPE.k, i % SHAPE.k, i % 32 < 16 ? byte & 15 : byte >> 4);
    }
    expect_cause(k, "nibble-order", "ggml");
}

static kernel quantizing_by(kernel k, fp4_recipe recipe) {
    FP4_REQUIRE_OK(fp4_quantize(recipe, &k.given.floats[0], NULL, k.seen[0].data, k.seen[0].scales,
                                &k.seen[0].matrix, 1, &error));
    return k;
}

/* Quantizes A under its right scales plus `offset`, to the nearest code, with ties away from 0. */
static kernel rounding_away(kernel k, int offset) {
    for (int64_t i = 0; i < SHAPE.m * SHAPE.k; i++) {
        uint8_t scale = k.seen[0].scales[i / 32] =
            (uint8_t)(k.given.product.a.scales[i / 32] + offset);
        float y = fp4_load(FP4_BF16, k.given.floats[0].values, i) / fp4_e8m0_value(scale);
        uint8_t code = 0;
        while (code < 7 && 2 * fabsf(y) >= fp4_e2m1_value(code) + fp4_e2m1_value(code + 1))
            code++;
        set_code(&k.seen[0], i / SHAPE.k, i % SHAPE.k, code | (y < 0 ? 8 : 0));
    }
    return k;
}

Test(diagnose, names_the_rule_by_which_a_was_quantized) {
    expect_cause(rounding_away(mx(1), 0), "tie-rule", "in A, ties are rounded away");
    expect_cause(rounding_away(mx(1), -1), "scale-rule", "one too low, with ties away");
    expect_cause(quantizing_by(mx(2), FP4_MX_FLOOR), "scale-rule", "mx-floor, with ties to even");
    expect_cause(quantizing_by(mx(3), FP4_MX_OPENAI), "scale-rule", "mx-openai");
    expect_cause(quantizing_by(mx(4), FP4_MX_GGML), "scale-rule", "mx-ggml");
    kernel k = mx(5);
    k.reads_floats = 1;
    expect_cause(k, "unquantized-a", "in A,");
    k = mx(6);
    for (int64_t i = 0; i < SHAPE.m * SHAPE.k / 32; i++)
        k.seen[0].scales[i] = k.seen[0].scales[i] < 127 ? 127 : k.seen[0].scales[i];
    expect_cause(k, "scale-rule", "wraps on gfx950 but saturates on NVIDIA");
}

static float flushing(fp4_format format, uint8_t scale) {
    return scale < 8 ? 0 : fp4_scale_value(format, scale);
}

static float without_448(fp4_format format, uint8_t scale) {
    return scale == 0x7E ? NAN : fp4_scale_value(format, scale);
}

static float as_fnuz(fp4_format format, uint8_t scale) {
    return fp4_scale_value(format, scale) / 2;
}

Test(diagnose, names_a_misread_scale_byte) {
    kernel k = correct_kernel(FP4_NVFP4_DUAL, SHAPE, FP4_DATA_CONTEST, 1);
    k.decode = flushing;
    expect_cause(k, "scale-decode", "subnormal");
    k.decode = as_fnuz;
    expect_cause(k, "scale-decode", "in A, B and B2, scales are half");
    k = correct_kernel(FP4_NVFP4_GEMM, SHAPE, FP4_DATA_WIDE, 1);
    k.decode = without_448;
    expect_cause(k, "scale-decode", "0x7E is read as NaN");
}

/* Fills `seen` with the start of the shuffled buffer, whose padding is `padding`. */
static void read_as_plain(fp4_layout layout, fp4_extent extent, uint8_t padding, uint8_t *seen) {
    int64_t bytes = 0;
    FP4_REQUIRE_OK(fp4_layout_bytes(layout, extent, &bytes, &error));
    uint8_t *shuffled = scratch_memory(bytes);
    FP4_REQUIRE_OK(fp4_layout_to(layout, extent, seen, padding, shuffled, &error));
    memcpy(seen, shuffled, (size_t)(extent.rows * extent.cols));
}

Test(diagnose, names_a_layout_that_is_read_as_another) {
    kernel k = mx(1);
    read_as_plain(FP4_AITER_WEIGHT, (fp4_extent){48, 160, 1}, 0, k.seen[1].data);
    expect_cause(k, "weight-layout", "in B, codes in the layout aiter-weight are read as");
    k = mx(2);
    FP4_REQUIRE_OK(fp4_layout_from(FP4_AITER_WEIGHT, (fp4_extent){48, 160, 1},
                                   k.given.product.b[0].data, k.seen[1].data, &error));
    expect_cause(k, "weight-layout", "in B, plain codes");
    k = mx(3);
    read_as_plain(FP4_AITER_SCALES, (fp4_extent){48, 10, 1}, 0, k.seen[1].scales);
    expect_cause(k, "scale-layout", "in B, scales in the layout aiter-scales are read as");
    k = mx(4); /* padding that is none of the usual bytes */
    read_as_plain(FP4_AITER_SCALES, (fp4_extent){48, 10, 1}, 125, k.seen[1].scales);
    expect_cause(k, "scale-layout", "aiter-scales");
    k = correct_kernel(FP4_NVFP4_DUAL, (fp4_shape){128, 16, 128, 1}, FP4_DATA_CONTEST, 1);
    FP4_REQUIRE_OK(fp4_layout_from(FP4_BLOCKED, (fp4_extent){128, 8, 1}, k.given.product.a.scales,
                                   k.seen[0].scales, &error));
    expect_cause(k, "scale-layout",
                 "in A, plain scales are read as if they were in the layout blocked");
}

Test(diagnose, names_the_unpadded_stride) {
    kernel k = mx(1);
    fp4_extent extent = {33, 10, 1};
    uint8_t *shuffled = scratch_memory(256L * 16);
    FP4_REQUIRE_OK(fp4_layout_to(FP4_AITER_SCALES, extent, k.seen[0].scales, 0, shuffled, &error));
    for (int c = 0; c < 10; c++) /* row 32 starts at 512, not 320 */
        k.seen[0].scales[32 * 10 + c] =
            shuffled[fp4_layout_offset(FP4_AITER_SCALES, extent, 32, c, 0) - 512 + 320];
    expect_cause(k, "scale-layout",
                 "in A, scales in the layout aiter-scales are read with the unpadded");
}

Test(diagnose, names_a_misapplied_tensor_scale) {
    static const char *const words[] = {"inverted", "dropped", NULL, "applied twice"};
    for (int power = -1; power <= 2; power += power == 0 ? 2 : 1) {
        kernel k = correct_kernel(FP4_NVFP4_GEMM, SHAPE, FP4_DATA_OUTLIERS, 1);
        k.given.product.out_type = FP4_BF16;
        float *scale = &k.seen[1].matrix.tensor_scale.value;
        *scale = powf(*scale, (float)power);
        expect_cause(k, "global-scale", words[power + 1]);
    }
}

Test(diagnose, names_narrow_sums_even_inside_the_bound) {
    kernel k = mx(1);
    k.part = 128;
    k.part_type = FP4_BF16;
    expect_cause(k, "narrow-partials", "each sum of 128 products is rounded to bf16");
    k.total_type = FP4_BF16;
    expect_cause(k, "narrow-partials", "and so is the running sum");
    k = dual(1);
    k.given.product.b[0].tensor_scale.value = k.seen[1].matrix.tensor_scale.value = 1e-3F;
    k.part_type = FP4_BF16;
    expect_cause(k, "narrow-partials", "each sum of 320 products");
    k = correct_kernel(FP4_NVFP4_DUAL, (fp4_shape){16, 32, 7168, 1}, FP4_DATA_CONTEST, 1);
    k.part = 1024;
    k.part_type = FP4_F16;
    expect_cause(k, "narrow-partials", "each sum of 1024 products is rounded to f16");
}

Test(diagnose, finds_the_range_of_k) {
    kernel k = mx(1);
    k.k_first = 256;
    k.k_end = 320;
    expect_cause(k, "k-range", "k from 256 to 319 is left out");
    k = dual(1);
    k.k_first = 128;
    k.k_end = 144;
    k.k_times = 2;
    expect_cause(k, "k-range", "k from 128 to 143 is counted twice");
}

static kernel with_ones_as_zeros(kernel k, int operand) {
    draft *seen = &k.seen[operand];
    for (int64_t i = 0; i < seen->matrix.rows * seen->matrix.cols; i++)
        if (plain_code(&seen->matrix, 0, i) % 8 == 1)
            set_code(seen, 0, i, 0);
    return k;
}

Test(diagnose, fits_a_code_table_that_operands_share_or_a_gate_hides) {
    expect_cause(with_ones_as_zeros(mx(1), 0), "code-decode",
                 "in A, codes 0 to 15 are read as 0, 0, 1, 1.5");
    expect_cause(with_ones_as_zeros(with_ones_as_zeros(mx(1), 0), 1), "code-decode", "in A and B,");
    expect_cause(with_ones_as_zeros(with_ones_as_zeros(dual(1), 1), 2), "code-decode",
                 "in B and B2,");
}

Test(diagnose, names_a_swapped_gate_and_a_transposed_store) {
    kernel k = dual(1);
    k.swaps_gate = 1;
    expect_cause(k, "swapped-gate", "second product");
    k = mx(1);
    k.transposes = 1;
    expect_cause(k, "transposed", "[N, M]");
}

Test(diagnose, names_rows_and_tiles_that_were_never_stored) {
    kernel k = dual(1);
    uint16_t *c = run_kernel(&k);
    memset(c + 32L * 48, 0xFF, 48L * 2);
    expect_output(&k, c, "unwritten", "1 of the rows from 32 to 32");
    k = mx(1);
    c = run_kernel(&k);
    for (int64_t row = 8; row < 16; row++)
        memset(c + row * 48 + 16, 0x7F, 16L * 2);
    expect_output(&k, c, "unwritten", "16 of the columns from 16 to 31. They fill 1 tile of 8x16.");
    expect_output(&k, scratch_memory(33L * 48 * 2), "unwritten", "33 of the rows");
}

Test(diagnose, names_no_cause_that_it_has_not_reproduced) {
    kernel k = mx(1);
    uint16_t *c = run_kernel(&k);
    c[5 * 48 + 7] = 0;
    expect_output(&k, c, "unknown", "1 of the rows from 5 to 5, and 1 of the columns from 7 to 7");
    k = rounding_away(mx(1), 0);
    c = run_kernel(&k);
    c[700]++; /* one ulp beside a known fault */
    expect_output(&k, c, "unknown", "");
    k = with_swapped_nibbles(dual(1), 0);
    k.swaps_gate = 1;
    expect_cause(k, "unknown", "");
}

Test(diagnose, accuses_no_correct_kernel_over_100_seeds) {
    int inexact = 0;
    for (int seed = 0; seed < 100; seed++) {
        fp4_shape shape = {1 + seed % 7, 16L * (1 + seed / 2 % 2), 64L * (1 + seed % 11), 1};
        kernel k = correct_kernel((fp4_problem)(seed % 3), shape,
                                  seed % 2 ? FP4_DATA_WIDE : (fp4_data)(seed % 5), (uint64_t)seed);
        k.part = 16 << seed % 6;
        if (seed % 4 < 3 && !k.given.product.gated)
            k.given.product.out_type = FP4_F32; /* which shows every rounding */
        void *c = run_kernel(&k);
        if (seed % 8 < 3)
            FP4_REQUIRE_OK(fp4_predict(seed % 8 == 1 ? FP4_BLACKWELL_MODEL : FP4_HOPPER_MODEL,
                                       &k.given.product, c, 1, &error));
        fp4_diagnosis found = diagnose_output(&k, c);
        cr_expect_leq(found.cause, FP4_CAUSE_SUMMATION_ORDER, "seed %d: %s", seed, found.finding);
        inexact += found.cause == FP4_CAUSE_SUMMATION_ORDER;
    }
    cr_expect_geq(inexact, 15);
}

Test(diagnose, the_command_ends_with_the_cause) {
    kernel k = rounding_away(mx(1), 0);
    write_array("@a.npy",
                (fp4_array){FP4_ELEMENT_BF16, 2, {33, 320}, k.given.floats[0].values, ""});
    write_matrix("@b", &k.given.product.b[0]);
    write_array("@c.npy", (fp4_array){FP4_ELEMENT_BF16, 2, {33, 48}, run_kernel(&k), ""});
    const char *account = DIFFERS("diagnose --a @a.npy --b @b --got @c.npy");
    EXPECT_TEXT(account, "1584 of 1584 outputs, this gives the bits of 1584.");
    cr_expect_null(strstr(account, "fits as well"), "%s", account);
    cr_expect_str_eq(strstr(account, "cause:"), "cause: tie-rule\n");
    SUCCEEDS("gemm --a @a.npy --b @b --out-type f32 -o @c.npy");
    account = SUCCEEDS("diagnose --a @a.npy --b @b --got @c.npy");
    EXPECT_TEXT(account, "cause: none\n");
    k.transposes = 1;
    write_array("@c.npy", (fp4_array){FP4_ELEMENT_BF16, 2, {48, 33}, run_kernel(&k), ""});
    account = DIFFERS("diagnose --a @a.npy --b @b --got @c.npy");
    EXPECT_TEXT(account, "by column");
    EXPECT_TEXT(account, "cause: unknown\n");
    REFUSES("a.npy: it is [33, 320], but C is [33, 48]", "diagnose --a @a.npy --b @b --got @a.npy");
    REFUSES("either --a and --b", "diagnose --a @a.npy --input @a.npy --got @c.npy");
}

Test(diagnose, noise_is_unknown_for_any_shape_and_any_scales) {
    fp4_random random = {1};
    for (int round = 0; round < 60; round++) {
        int64_t m = 1 + round % 5 * 8;
        int64_t n = m == 1 ? 19 : 1 + round % 3;
        kernel k = {.given = {.product = hard_product(&random, m, n, 1 + round % 4)}};
        fp4_dtype type = k.given.product.out_type;
        void *c = scratch_memory(m * n * fp4_dtype_size(type));
        for (int64_t i = 0; i < m * n; i++)
            fp4_store(type, c, i, (float)(1 + fp4_random_below(&random, 9999)) / 7);
        fp4_diagnosis found = diagnose_output(&k, c);
        cr_expect(found.cause == FP4_CAUSE_UNKNOWN || found.cause == FP4_CAUSE_SUMMATION_ORDER,
                  "round %d: %s", round, found.finding);
    }
}

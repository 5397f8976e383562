#include <math.h>

#include "tests/diagnose/layer.h"

enum { M = 12, N = 32, K = 192 };

static fp4_linear mx(void) {
    return normal_layer(FP4_MXFP4, M, N, K, 1);
}

static fp4_linear nv(void) {
    return with_bias(normal_layer(FP4_NVFP4, M, N, K, 2));
}

static float in_bf16(float value) {
    return fp4_bf16_value(fp4_bf16_round(value));
}

#define CODE(name, expression)                                                                     \
    static uint8_t name(const fp4_matrix *b, int64_t row, int64_t k) {                             \
        return expression;                                                                         \
    }
#define WEIGHT(name, expression)                                                                   \
    static float name(float value, float factor, int64_t k) {                                      \
        (void)k;                                                                                   \
        return expression;                                                                         \
    }
#define EPILOGUE(name, expression)                                                                 \
    static float name(float sum, float factor, float bias, int64_t row, int64_t col) {             \
        (void)sum, (void)factor, (void)bias, (void)row, (void)col;                                 \
        return expression;                                                                         \
    }

CODE(as_in_ggml, plain_code(b, row, k / 32 * 32 + k % 16 * 2 + k % 32 / 16))
CODE(evens_first, plain_code(b, row, k / 8 * 8 + k % 4 * 2 + k % 8 / 4))
CODE(along_n, plain_code(b, 0, k * b->rows + row))
CODE(by_columns, b->scales[k * b->rows + row])
CODE(first_of_four, plain_scale(b, row, k / 4 * 4))

Test(diagnose_linear, names_the_layout_of_the_weights) {
    expect_of_kernel(nv(), (defects){.code = other_nibble}, "nibble-order",
                     "in B, the two nibbles");
    expect_of_kernel(mx(), (defects){.code = as_in_ggml}, "nibble-order", "ggml");
    expect_of_kernel(mx(), (defects){.code = evens_first}, "nibble-order", "0 2 4 6 1 3 5 7 8 10");
    expect_of_kernel(mx(), (defects){.code = code_as_in_aiter}, "weight-layout", "aiter-weight");
    expect_of_kernel(nv(), (defects){.code = along_n}, "weight-layout", "[K, N/2]");
    expect_of_kernel(mx(), (defects){.scale = by_columns}, "scale-layout", "column-major");
    expect_of_kernel(nv(), (defects){.scale = scale_as_in_8x4}, "scale-layout", "8x4");
    expect_of_kernel(mx(), (defects){.scale = first_of_four}, "scale-layout", "tile of 4 blocks");
}

static float one_byte_tripled(fp4_format format, uint8_t byte) {
    return fp4_scale_value(format, byte) * (byte == 0x78 ? 3.0F : 1.0F);
}

Test(diagnose_linear, names_or_fits_a_table) {
    expect_of_kernel(mx(), (defects){.scale_value = scale_halved}, "scale-decode", "half");
    expect_of_kernel(nv(), (defects){.scale_value = one_byte_tripled}, "scale-decode",
                     "misread: 120 as 768 for 256.");
    expect_of_kernel(nv(), (defects){.code_value = code_as_int4}, "code-decode",
                     "as 0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1.");
}

EPILOGUE(unscaled, sum + bias)
EPILOGUE(scale_in_bf16, sum *in_bf16(factor) + bias)
EPILOGUE(scale_of_zero, bias)
EPILOGUE(scale_of_nan, NAN)
WEIGHT(narrowed, in_bf16(value *factor))

static float folded(fp4_format format, uint8_t byte) {
    return fp4_e4m3_value(fp4_e4m3_round(fp4_scale_value(format, byte) / 300)) * 300;
}

Test(diagnose_linear, names_what_became_of_the_tensor_scale) {
    expect_of_kernel(nv(), (defects){.epilogue = unscaled}, "global-scale", "dropped");
    expect_of_kernel(nv(), (defects){.epilogue = scale_in_bf16}, "global-scale", "rounded to bf16");
    expect_of_kernel(nv(), (defects){.epilogue = scale_of_zero}, "global-scale", "is 0");
    expect_of_kernel(nv(), (defects){.epilogue = scale_of_nan}, "global-scale", "is NaN");
    expect_of_kernel(nv(), (defects){.weight = narrowed}, "narrow-weights", "bf16");
    fp4_linear linear = nv(), banded = nv();
    linear.b.tensor_scale = (fp4_tensor_scale){FP4_DIVIDES, 300};
    expect_of_kernel(linear, (defects){.scale_value = folded}, "global-scale", "folded");
    banded.bands = (fp4_bands){2, (float[]){1e-4F, banded.b.tensor_scale.value}, (int64_t[]){8, N}};
    linear = nv();
    expect_of_output(&banded, defective_output(&linear, (defects){0}), "global-scale",
                     "for every row");
}

EPILOGUE(on_every_rank, sum *factor + 4 * bias)
EPILOGUE(bias_first, (sum + bias) * factor)
EPILOGUE(bias_by_row, sum *factor + bias + (float)row / 4)
EPILOGUE(a_little_more, sum *factor * 1.002F + bias)
EPILOGUE(by_token, (sum * factor + bias) * (row < 5 ? 2.5F : 1.0F))
EPILOGUE(by_band, sum *factor *(col < 16 ? 1.0F : 0.37F) + bias)

Test(diagnose_linear, names_or_fits_a_bias_and_a_factor) {
    expect_of_kernel(nv(), (defects){.epilogue = on_every_rank}, "bias", "added 4 times");
    expect_of_kernel(nv(), (defects){.epilogue = bias_first}, "bias", "before the tensor scale");
    expect_of_kernel(mx(), (defects){.epilogue = bias_by_row}, "bias",
                     "0.25 in row 1, 0.5 in row 2");
    expect_of_kernel(nv(), (defects){.epilogue = a_little_more}, "constant-factor",
                     "every sum is multiplied by 1.002,");
    expect_of_kernel(nv(), (defects){.epilogue = by_token}, "constant-factor",
                     "2.5 in rows 0 to 4.");
    expect_of_kernel(nv(), (defects){.epilogue = by_band}, "constant-factor",
                     "0.37 in columns 16 to 31.");
}

WEIGHT(without_a_tile, k / 32 == 2 ? 0 : value * factor)
WEIGHT(two_ranges, value *factor *(k < 32 ? 0.0F : k >= 128 ? 2.0F : 1.0F))
EPILOGUE(rounded_twice, in_bf16(sum *factor) + bias)
EPILOGUE(truncated, fp4_bits_float(fp4_float_bits(sum) & 0xFFFF0000))

Test(diagnose_linear, names_faults_of_the_sum) {
    expect_of_kernel(nv(), (defects){.weight = without_a_tile}, "k-range", "64 to 95 is left out");
    expect_of_kernel(mx(), (defects){.weight = two_ranges}, "k-range",
                     "k from 0 to 31 counts 0 times, k from 128 to 191 counts 2 times");
    expect_of_kernel(nv(), (defects){.epilogue = rounded_twice}, "narrow-partials",
                     "rounded to bf16");
    expect_of_kernel(mx(), (defects){.epilogue = truncated}, "narrow-partials", "truncated");
}

/* Rows of `cols` that start `apart` from each other in a matrix's memory, with zeros past its end.
 */
static const void *restrided(const void *bytes, int64_t rows, int64_t row_bytes, int64_t apart,
                             int64_t cols) {
    uint8_t *copy = scratch_memory(rows * cols);
    for (int64_t i = 0; i < rows * cols; i++)
        if (i / cols * apart + i % cols < rows * row_bytes)
            copy[i] = ((const uint8_t *)bytes)[i / cols * apart + i % cols];
    return copy;
}

Test(diagnose_linear, names_reads_past_a_row_and_a_slice_that_is_read_as_contiguous) {
    fp4_linear linear = mx(), seen = linear;
    seen.a.cols = seen.b.cols = 256;
    seen.a.values = restrided(linear.a.values, M, 2L * K, 2L * K, 512);
    seen.b.data = restrided(linear.b.data, N, K / 2, K / 2, 128);
    seen.b.scales = restrided(linear.b.scales, N, K / 32, K / 32, 8);
    expect_of_output(&linear, defective_output(&seen, (defects){0}), "k-range", "runs on to 255");
    seen = linear;
    seen.a.values = normal_layer(FP4_MXFP4, 3L * M, 1, K, 5).a.values;
    linear.a.values = restrided(seen.a.values, 3L * M, 2L * K, 6L * K, 2L * K);
    expect_of_output(&linear, defective_output(&seen, (defects){0}), "row-stride",
                     "in A, rows that are 576");
}

Test(diagnose_linear, names_misplaced_rows_unless_they_could_match_by_chance) {
    fp4_linear linear = nv(), seen = linear;
    seen.a.values = restrided(linear.a.values, M, 2L * K, 0, 2L * K);
    expect_of_output(&linear, defective_output(&seen, (defects){0}), "misplaced",
                     "row 1 has those of 0, 2 has those of 0");
    linear.a.rows = 1;
    uint16_t *got = defective_output(&linear, (defects){0});
    got[1] = got[7];
    expect_of_output(&linear, got, "unknown", "");
}

EPILOGUE(some_columns_nan, col % 7 == 3 ? NAN : sum)
EPILOGUE(last_rows_nan, row >= 8 ? NAN : sum)
EPILOGUE(noisy, sum + (float)((row * 7 + col * col) % 11) / 50)
EPILOGUE(one_tile_scaled, row < 8 && col < 16 ? sum * 1.1F : sum)
EPILOGUE(three_quarters, sum * 0.75F)

EPILOGUE(one_column_apart, sum *(col == 5 ? 0.7F : 1.5F))

Test(diagnose_linear, fits_no_factor_to_a_single_output) {
    expect_of_kernel(normal_layer(FP4_MXFP4, 1, N, K, 1), (defects){.epilogue = one_column_apart},
                     "unknown", "");
}

Test(diagnose_linear, says_what_the_output_cannot_tell) {
    expect_of_kernel(mx(), (defects){.epilogue = some_columns_nan}, "padding", "5 of the columns");
    expect_of_kernel(mx(), (defects){.epilogue = last_rows_nan}, "unwritten", "4 of the rows");
    expect_of_kernel(mx(), (defects){.epilogue = noisy}, "unknown", "");
    expect_of_kernel(mx(), (defects){.epilogue = one_tile_scaled}, "unknown", "1 tile of 8x16");
    expect_of_kernel(mx(), (defects){other_nibble, .code_value = code_as_int4}, "unknown", "");
    fp4_linear constant = mx();
    draft b = blank_draft(FP4_MXFP4, N, K);
    memset(b.data, 0x55, N * K / 2);
    constant.b = b.matrix;
    constant.a.values = memset(scratch_memory(2L * M * K), 0x40, 2L * M * K);
    expect_of_kernel(constant, (defects){.epilogue = three_quarters}, "ambiguous", "");
}

WEIGHT(dequantized, value *factor)

Test(diagnose_linear, accuses_no_correct_kernel) {
    for (int seed = 0; seed < 24; seed++) {
        fp4_linear linear =
            normal_layer((fp4_format)(seed % 2), 1 + seed % 5, 16, 32L << seed % 6, (uint64_t)seed);
        linear = seed % 4 < 2 ? with_bias(linear) : linear;
        linear.out_type = (fp4_dtype)(seed / 8);
        fp4_diagnosis found;
        void *c = defective_output(&linear, (defects){.weight = seed % 3 ? dequantized : NULL});
        FP4_REQUIRE_OK(fp4_diagnose_linear(&linear, c, 1, &found, &error));
        cr_expect_leq(found.cause, FP4_CAUSE_SUMMATION_ORDER, "seed %d: %s", seed, found.finding);
    }
}

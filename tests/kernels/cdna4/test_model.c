/* The wavefront model: what it computes, and the faults that it must catch. */
#include <stdlib.h>

#include "kernels/cdna4/cdna4.h"
#include "reference/quantize.h"
#include "tests/kernels/cdna4/specimens.h"
#include "tests/support/long.h"
#include "tests/support/shell.h"
#include "variants/registry.h"

static fp4_device device;
static fp4_error error;
static uint32_t *words;

static void *allocate(int64_t bytes) {
    void *memory = NULL;
    cr_assert_eq(device.runtime->allocate(&device, bytes, &memory, &error), FP4_OK);
    return memory;
}

static void open_model(void) {
    shell_open();
    setenv(FP4_CDNA4_VARIABLE, "model", 1);
    cr_assert_eq(fp4_cdna4_runtime.open(&device, &error), FP4_OK);
    words = allocate(SPECIMEN_WORDS * sizeof *words);
}

static void close_model(void) {
    device.runtime->release(&device, words);
    fp4_cdna4_runtime.close(&device);
    shell_close();
}

TestSuite(cdna4_model, .init = open_model, .fini = close_model);

static fp4_status run(specimen which) {
    specimen_launch(&device, which, words);
    return device.runtime->finish(&device, &error);
}

Test(cdna4_model, exchanges_between_lanes_and_converts_as_hip_does) {
    cr_assert_eq(run(CROSSES_LANES), FP4_OK, "%s", error.text);
    for (uint32_t self = 0; self < SPECIMEN_THREADS; self++) {
        /* Under the scale 2, 5 ties to code 4 and -100 saturates to code 15. */
        uint32_t expected[] = {127 * 64,
                               self / 16 * 16 + 3,
                               self ^ 5,
                               self % 8 < 6 ? self + 2 : self,
                               self % 64 ? self - 1 : self,
                               0xF0000000,
                               self < 64 ? 2 : 1,
                               0x11F43344};
        cr_expect_arr_eq(words + 8 * self, expected, sizeof expected, "thread %u", self);
    }
}

static void expect_lane(int lane, const uint32_t expected[8]) {
    for (int i = 0; i < 8; i++) {
        cr_expect_eq(words[8 * lane + i], expected[i], "word %d of lane %d", i, lane);
        cr_expect_eq(words[8 * (lane + 64) + i], expected[i]);
    }
}

Test(cdna4_model, moves_by_dpp_with_masks_and_bounds) {
    cr_assert_eq(run(MOVES_BY_DPP), FP4_OK, "%s", error.text);
    expect_lane(0, (uint32_t[]){3, 3, 13, 15, 7, 0, 5, 0});
    expect_lane(21, (uint32_t[]){22, 24, 99, 26, 18, 20, 21, 231});
    expect_lane(38, (uint32_t[]){37, 41, 35, 41, 33, 37, 37, 741});
    expect_lane(45, (uint32_t[]){46, 99, 99, 34, 42, 44, 37, 1035});
    expect_lane(63, (uint32_t[]){60, 99, 99, 48, 56, 62, 53, 2016});
}

Test(cdna4_model, swaps_rows_and_swizzles) {
    cr_assert_eq(run(SWAPS_AND_SWIZZLES), FP4_OK, "%s", error.text);
    expect_lane(2, (uint32_t[]){2, 18, 2, 34, 18, 3, 2, 0xFF005522});
    expect_lane(19, (uint32_t[]){103, 119, 19, 51, 3, 18, 19, 0xFF005522});
    expect_lane(40, (uint32_t[]){40, 56, 108, 140, 56, 41, 40, 0xFF005522});
}

Test(cdna4_model, has_atomics_and_packed_types) {
    for (int i = 0; i < 8; i++)
        words[i] = 9;
    cr_assert_eq(run(UPDATES_AND_PACKS), FP4_OK, "%s", error.text);
    uint32_t expected[] = {127, 5, (9 + 128) % 50, 70, 9U - 128, 0x45401800, 0x7A, 0x7A};
    cr_expect_arr_eq(words, expected, sizeof expected);
}

Test(cdna4_model, tests_each_word_of_a_buffer_against_its_size_without_the_scalar_offset) {
    memset(words, 9, SPECIMEN_WORDS * sizeof *words);
    cr_assert_eq(run(USES_BUFFERS), FP4_OK, "%s", error.text);
    expect_lane(5, (uint32_t[]){1, 2, 0x09090909, 0x09090909, 2, 0, 0, 0});
}

Test(cdna4_model, loads_into_lds_from_the_address_of_the_first_active_lane) {
    cr_assert_eq(run(LOADS_INTO_LDS), FP4_OK, "%s", error.text);
    for (uint32_t self = 0; self < SPECIMEN_THREADS; self++)
        cr_expect_eq(words[8 * self], self % 2 ? 0 : 1001 + self, "thread %u", self);
}

Test(cdna4_model, runs_the_wavefronts_in_another_order_the_next_time) {
    cr_assert_eq(run(RACES_IN_MEMORY), FP4_OK);
    uint32_t last = words[0];
    cr_assert_eq(run(RACES_IN_MEMORY), FP4_OK);
    cr_expect_eq(words[0], 1 - last);
}

Test(cdna4_model, names_each_fault_with_its_line_and_goes_on) {
    static const struct {
        specimen which;
        const char *words, *source;
    } cases[] = {
        {READS_PAST_THE_END, "thread 100 of block (0, 0, 0) reads 4 bytes out of bounds", "- 100"},
        {WRITES_PAST_LDS, "writes out of bounds: byte 512 of 512 in dynamic LDS", "self + 1"},
        {READS_FRESH_LDS, "reads LDS that nothing wrote", "= lds[self];"},
        {OVERWRITES_READ_LDS, "with no barrier between", "self ^ 64"},
        {SHARES_A_WORD_OF_LDS, "writes LDS that wavefront", "lds[self % 64]"},
        {SPLITS_AT_A_SHUFFLE, "diverges: it is at the cross-lane operation", "xor(self, 1)"},
        {SKIPS_A_SHUFFLE, "but thread 77 has returned", "xor(self, 1)"},
        {SKIPS_A_BARRIER, "diverges: it is at the barrier", "__syncthreads"},
        {CONVERTS_WITHOUT_SCALE, "scale exponent 0", "(0, 1, 1, 0, 0)"},
        {LOADS_PAST_A_BUFFER, "reads 4 bytes out of bounds", "load_b32"},
        {LOADS_FROM_AN_UNBOUND_BUFFER, "no data format", "load_b16"},
        {LOADS_PAST_LDS, "writes out of bounds: byte ", "buffer_load_lds"},
        {ONLY_WAITS_FOR_ANOTHER_WAVEFRONT, "wrote, with no barrier between", "127 - self"}};
    char *source = realpath("tests/kernels/cdna4/specimens.hip", NULL);
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        cr_expect_eq(run(cases[i].which), FP4_INVALID, "%s", cases[i].words);
        EXPECT_TEXT(error.text, cases[i].words);
        const char *place = strstr(error.text, "specimens.hip:");
        long line = place ? strtol(strchr(place, ':') + 1, NULL, 10) : 1;
        EXPECT_TEXT(shell_run("sed -n %ldp '%s'", line, source).out, cases[i].source);
        cr_expect_eq(run(CROSSES_LANES), FP4_OK, "%s", error.text);
    }
    free(source);
}

Test(cdna4_model, passes_the_example_and_fails_it_with_a_planted_fault) {
    static const char *const cases[][2] = {{"nothing", "exact"},
                                           {"layout", "FAIL"},
                                           {"bounds", "bounds.cpp:"},
                                           {"barrier", " LDS that "}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        shell_result result = shell_run("fp4lab check --plugin $PLUGINS/cdna4/%s.so --variant "
                                        "'*/mine' --shape 17x48x576 --data contest --csv rows.csv",
                                        cases[i][0]);
        cr_expect_eq(result.status, i > 0, "%s%s", result.out, result.err);
        EXPECT_TEXT(result.out, cases[i][1]);
        cr_expect_str_eq(shell_rows("rows.csv")->items->device, "cdna4-model");
    }
}

Test(cdna4_model, passes_the_example_on_every_kind_of_data) {
    shell_result result = shell_run(
        "fp4lab check --plugin $PLUGINS/cdna4/nothing.so --variant '*/mine' --shape 17x48x576");
    cr_expect_eq(result.status, 0, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "special");
}

Test(cdna4_model, passes_every_configuration_and_both_output_types) {
    shell_result result = shell_run("fp4lab check --variant '*/cdna4/0*' --shape 19x80x832 "
                                    "--data special --all-configs --out-type bf16");
    cr_expect_eq(result.status, 0, "%s%s", result.out, result.err);
}

Test(cdna4_model, is_exact_on_a_shape_of_many_tiles_or_in_the_long_run_on_the_contests) {
    const char *shapes = is_long_run() ? "--suite contest,contest-tests" : "--shape 96x320x2048";
    int count = 0;
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
        const char *name = (*variant)->name;
        if (!strstr(name, "mxfp4-mm/cdna4/"))
            continue;
        shell_result result =
            shell_run("fp4lab check --variant %s %s --data contest", name, shapes);
        EXPECT_TEXT(result.out, is_long_run() ? " s: 10 exact\n" : " s: 1 exact\n");
        count++;
    }
    cr_expect_geq(count, 6);
}

Test(cdna4_model, is_left_out_of_a_benchmark_unless_it_is_named) {
    const char *bench = "fp4lab bench --shape 1x16x64 --seconds 0.001";
    cr_expect_null(strstr(shell_run("%s", bench).out, "/cdna4/"));
    EXPECT_TEXT(shell_run("%s --variant 'mxfp4-mm/cdna4/auto'", bench).out, "exact");
}

/* Every third bf16 magnitude leads a block, with NaN, Inf and the subnormals among them. */
Test(cdna4_model, the_kernels_quantize_like_the_reference_at_every_exponent) {
    enum { BLOCKS = 171 * 64 };
    static uint8_t expected_codes[16 * BLOCKS], expected_scales[BLOCKS];
    uint16_t *values = allocate(64 * BLOCKS);
    uint8_t *codes = allocate(16 * BLOCKS), *scales = allocate(BLOCKS);
    for (int i = 0; i < 32 * BLOCKS; i++) {
        int largest = i / 32 * 3 % 0x8000, below = i % 32 * 17;
        values[i] = (uint16_t)((largest > below ? largest - below : 0) | (i % 3 == 0) << 15);
    }
    specimen_quantize(&device, values, BLOCKS, codes, scales);
    cr_assert_eq(device.runtime->finish(&device, &error), FP4_OK, "%s", error.text);
    fp4_matrix matrix;
    cr_assert_eq(fp4_quantize(FP4_MX_EVEN, &(fp4_floats){FP4_BF16, BLOCKS, 32, values}, NULL,
                              expected_codes, expected_scales, &matrix, 1, &error),
                 FP4_OK);
    cr_expect_arr_eq(scales, expected_scales, sizeof expected_scales);
    cr_expect_arr_eq(codes, expected_codes, sizeof expected_codes);
    device.runtime->release(&device, values);
    device.runtime->release(&device, codes);
    device.runtime->release(&device, scales);
}

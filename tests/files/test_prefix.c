#include "tests/files/support.h"

TestSuite(prefix, .init = shell_open, .fini = files_close);

static void write_zeros(const char *path, const char *type, const char *shape, int64_t bytes) {
    write_npy_header(path, expand("{'descr':'%s','fortran_order':False,'shape':(%s)}", type, shape),
                     bytes);
}

Test(prefix, columns_per_scale_tell_the_format) {
    static const struct {
        const char *type;
        int data_cols;
        const char *option, *listed;
    } cases[] = {
        {"|u1", 16, "", "nvfp4 [1, 32]"}, {"|i1", 32, "", "mxfp4 [1, 64]"},
        {"|u1", 64, "", "mxfp4 [1, 64]"}, {"|V1", 32, "", "nvfp4 [1, 32]"},
        {"<V1", 64, "", "mxfp4 [1, 64]"}, {"|u1", 32, " --format nvfp4", "nvfp4 [1, 32]"},
        {"|V1", 16, "", "nvfp4 [1, 32]"}, {"|V1", 32, " --format mxfp4", "mxfp4 [1, 64]"},
    };
    write_zeros("@q.scales.npy", "|u1", "1,2", 2);
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        write_zeros("@q.data.npy", cases[i].type, expand("1,%d", cases[i].data_cols),
                    cases[i].data_cols);
        const char *listing = SUCCEEDS("inspect @q%s", cases[i].option);
        EXPECT_TEXT(listing, cases[i].listed);
    }
}

Test(prefix, reads_the_unpacked_codes_of_ml_dtypes) {
    fp4_tensor tensor = load_tensor(SAMPLES "unpacked", NULL);
    expect_sample_codes(&tensor, FP4_NVFP4);
    tensor = load_tensor(SAMPLES "unpacked.data.npy", NULL);
    expect_sample_codes(&tensor, FP4_NVFP4);
}

Test(prefix, files_that_disagree_are_refused) {
    REFUSES("q: no such file, nor", "dequantize @q -o @x.npy");
    write_zeros("@q.data.npy", "|u1", "2,32", 64);
    REFUSES("q.scales.npy: cannot read", "dequantize @q -o @x.npy");
    write_zeros("@q.scales.npy", "<f4", "2,2", 16);
    REFUSES("q.scales.npy: its type is '<f4'", "dequantize @q -o @x.npy");
    write_zeros("@q.scales.npy", "|u1", "1,4", 4);
    REFUSES("codes [2, 32] and plain scales [1, 4]", "dequantize @q -o @x.npy");
    write_zeros("@q.scales.npy", "|u1", "2,4", 8);
    REFUSES("do not make an mxfp4 tensor", "dequantize @q --format mxfp4 -o @x.npy");
    write_zeros("@q.divisor.npy", "<f4", "", 4);
    REFUSES("divisor is 0", "dequantize @q -o @x.npy");
    write_zeros("@q.divisor.npy", "<f4", "2,", 8);
    REFUSES("not one float", "dequantize @q -o @x.npy");
    write_zeros("@q.global.npy", "<f4", "", 4);
    REFUSES("exists too", "dequantize @q -o @x.npy");
    REFUSES("a byte over 15", "dequantize " GOLDEN "gauss-f32/mx-even --format nvfp4 -o @x.npy");
}

Test(prefix, each_matrix_of_a_stack_may_have_its_own_tensor_scale) {
    uint8_t codes[4 * 8];
    memset(codes, 0x22, sizeof codes);
    write_array("@q.data.npy", (fp4_array){FP4_ELEMENT_U8, 4, {2, 2, 1, 8}, codes, ""});
    write_array("@q.scales.npy", (fp4_array){FP4_ELEMENT_U8, 4, {2, 2, 1, 1}, "8888", ""});
    write_array("@q.global.npy", (fp4_array){FP4_ELEMENT_F64, 1, {4}, (double[]){2, 3, 5, 7}, ""});
    SUCCEEDS("dequantize @q -o @x.npy");
    fp4_tensor values = load_tensor("@x.npy", NULL);
    cr_assert_eq(values.stored.rank, 4);
    for (int i = 0; i < 64; i++)
        cr_expect_eq(fp4_load(FP4_F32, values.floats.values, i), ((float[]){2, 3, 5, 7})[i / 16]);
    cr_expect_eq(load_tensor("@q[1][0]", NULL).matrix.tensor_scale.value, 5);
    SUCCEEDS("compare @q[1] @x.npy[1]");
}

Test(prefix, inspect_flags_nan_and_negative_scales) {
    draft q = blank_draft(FP4_NVFP4, 3, 64);
    q.scales[6] = 0x7F;
    q.scales[9] = 0xFF;
    q.scales[2] = 0xB8;
    write_matrix("@q", &q.matrix);
    const char *listing = SUCCEEDS("inspect @q");
    EXPECT_TEXT(listing, "NaN scales: 2, the first in row 1, block 2; negative scales: 1");
}

static void shuffle(const char *part, const char *layout) {
    SUCCEEDS("layout @plain.%s.npy --to %s -o @q.%s.npy", part, layout, part);
}

Test(prefix, an_option_says_that_an_operand_is_shuffled) {
    fp4_random random = {1};
    draft mx = random_draft(&random, FP4_MXFP4, 48, 320, 120, 130);
    write_matrix("@plain", &mx.matrix);
    write_matrix("@q", &mx.matrix);
    shuffle("scales", "blocked");
    SUCCEEDS("compare @plain @q --layout blocked");
    shuffle("scales", "aiter-scales");
    shuffle("data", "aiter-weight");
    SUCCEEDS("compare @plain @q --layout aiter");
    DIFFERS("compare @plain @q --layout aiter-scales");
    REFUSES("plain scales [256, 16]", "compare @plain @q");
    REFUSES("two layouts", "compare @plain @q --layout blocked,aiter-scales");
    SUCCEEDS("gemm --a @plain --b @plain -o @c.npy");
    SUCCEEDS("gemm --a @plain --b @q --b-layout aiter-weight,aiter-scales -o @d.npy");
    cr_expect(same_file("@c.npy", "@d.npy"));
}

Test(prefix, the_contests_batches_become_a_stack) {
    const char *folder = "layout-batched-130x6x2";
    const uint8_t *scales = golden_array(folder, "scales", NULL).values;
    uint8_t *codes = scratch_memory(130 * 48 * 2);
    codes[(129 * 48 + 5) * 2 + 1] = 0x71;
    write_array("@q.data.npy", (fp4_array){FP4_ELEMENT_U8, 3, {130, 48, 2}, codes, ""});
    write_array("@q.scales.npy", golden_array(folder, "gpumode-6d", NULL));
    fp4_load_options options = {.layouts = 1 << FP4_GPUMODE_6D};
    fp4_matrix second = load_tensor("@q[1]", &options).matrix;
    cr_assert(second.format == FP4_NVFP4 && second.rows == 130 && second.cols == 96);
    cr_expect_eq(second.data[129 * 48 + 5], 0x71);
    for (int i = 0; i < 130 * 6; i++)
        FP4_REQUIRE(second.scales[i] == scales[2 * i + 1], "scale %d", i);
}

static void poke_last(const char *path, uint8_t byte) {
    FILE *file = fopen(expand("%s", path), "r+b");
    cr_assert(file && fseek(file, -1, SEEK_END) == 0 && fputc(byte, file) == byte && !fclose(file));
}

Test(prefix, offsets_pass_2_to_the_32_elements) {
    write_zeros("@q.data.npy", "|u1", "65537,1,32768", INT64_C(65537) * 32768);
    write_zeros("@q.scales.npy", "|u1", "65537,1,2048", INT64_C(65537) * 2048);
    poke_last("@q.data.npy", 0x70);
    poke_last("@q.scales.npy", 128);
    SUCCEEDS("dequantize @q[65536] --out-type bf16 -o @row.npy");
    cr_expect_eq(fp4_load(FP4_BF16, load_tensor("@row.npy", NULL).floats.values, 65535), 12);
    write_zeros("@x.npy", "<u2", "65537,1,65536", INT64_C(65537) * 65536 * 2);
    poke_last("@x.npy", 0x40);
    const char *account = DIFFERS("compare @x.npy[65536] @q[65536]");
    EXPECT_TEXT(account, "(0, 65535)                       2               12");
}

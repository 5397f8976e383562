#include "experiments/tensors/gguf.h"
#include "tests/files/support.h"

#define LAYERS SAMPLES "layers.gguf"

TestSuite(gguf, .init = shell_open, .fini = files_close);

Test(gguf, reads_bf16_and_both_fp4_types) {
    fp4_tensor floats = load_tensor(LAYERS ":float.weight", NULL);
    fp4_tensor mx = load_tensor(LAYERS ":mx.weight", NULL);
    fp4_tensor nv = load_tensor(LAYERS ":nv", NULL);
    expect_sample_floats(&floats);
    expect_sample_codes(&mx, FP4_MXFP4);
    expect_sample_codes(&nv, FP4_NVFP4);
    cr_expect(nv.matrix.tensor_scale.scaling == FP4_MULTIPLIES &&
              nv.matrix.tensor_scale.value == 0.25F);
    REFUSES("its type is Q8_0", "dequantize " LAYERS ":q8.weight -o @x.npy");
    REFUSES("no such tensor", "dequantize " LAYERS ":q9 -o @x.npy");
    REFUSES("holds 5 tensors", "dequantize " LAYERS " -o @x.npy");
    REFUSES("not nvfp4", "dequantize " LAYERS ":mx --format nvfp4 -o @x.npy");
}

Test(gguf, splits_the_blocks_that_ggml_wrote) {
    fp4_matrix plain = golden_matrix("gauss-f32", "mx-ggml");
    fp4_array blocks = {FP4_ELEMENT_GGUF_MXFP4,
                        2,
                        {plain.rows, plain.cols},
                        golden_array("gauss-f32", "mx-ggml", "blocks").values,
                        ""};
    draft split = blank_draft(FP4_MXFP4, plain.rows, plain.cols);
    fp4_gguf_split(&blocks, split.data, split.scales);
    cr_expect_arr_eq(split.data, plain.data, plain.rows * plain.cols / 2);
    cr_expect_arr_eq(split.scales, plain.scales, plain.rows * plain.cols / 32);
}

/* Writes the sample with `size` bytes replaced, at `offset` from the end of the text `after`. */
static void patch(const char *after, int offset, uint64_t number, size_t size) {
    fp4_mapping file = file_bytes(LAYERS);
    uint8_t *copy = memcpy(scratch_memory(file.size), file.bytes, (size_t)file.size);
    uint8_t *found = memmem(copy, (size_t)file.size, after, strlen(after));
    memcpy(found + strlen(after) + offset, &number, size);
    write_bytes("@x.gguf", copy, file.size);
}

Test(gguf, says_what_is_wrong_with_a_header) {
    static const struct {
        const char *after;
        int offset;
        uint64_t number;
        size_t size;
        const char *words;
    } cases[] = {
        {"GGUF", 0, 1, 4, "version is 1"},
        {"GGUF", 0, 3 << 24, 4, "big-endian"},
        {"GGUF", 4, UINT64_MAX, 8, "the limit is"},
        {"GGUF", 4, 100000, 8, "truncated"},
        {"GGUF", 16 + 4, UINT64_MAX, 8, "truncated"},
        {"general.alignment", 4, 48, 4, "power of two"},
        {"words", 8, UINT64_MAX, 8, "truncated"},
        {"real", 0, 13, 4, "unknown type 13"},
        {"mx.weight", 0, 9, 4, "dimensions"},
        {"mx.weight", 4, 48, 8, "mx.weight: its rows of 48"},
        {"mx.weight", 12, UINT64_C(1) << 62, 8, "2^48"},
        {"mx.weight", 24, UINT64_MAX - 63, 8, "truncated"},
        {"mx.weight", 24, 32, 8, "not aligned"},
        {"mx.weight", -9, 'n' | 'v' << 8, 2, "two tensors are named 'nv.weight'"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        patch(cases[i].after, cases[i].offset, cases[i].number, cases[i].size);
        REFUSES(cases[i].words, "inspect @x.gguf");
    }
}

Test(gguf, lists_a_type_that_is_newer_than_it) {
    patch("q8.weight", 20, 200, 4);
    EXPECT_TEXT(SUCCEEDS("inspect @x.gguf"), "type 200");
}

Test(gguf, refuses_a_file_cut_anywhere_before_its_last_padding) {
    fp4_mapping whole = file_bytes(LAYERS);
    for (int64_t size = 0; size < whole.size - (128 - 6 * 17); size++) {
        fp4_mapping cut = {memcpy(scratch_memory(size), whole.bytes, (size_t)size), size};
        fp4_catalog catalog;
        FP4_REQUIRE(fp4_gguf_parse(&files_pool, cut, &catalog, NULL) == FP4_INVALID, "%d",
                    (int)size);
    }
}

Test(gguf, a_split_file_finds_its_tensor_scale_in_another_part_or_is_refused) {
    fp4_tensor nv = load_tensor(SAMPLES "split-00001-of-00002.gguf:nv", NULL);
    expect_sample_codes(&nv, FP4_NVFP4);
    cr_expect_eq(nv.matrix.tensor_scale.value, 0.25F);
    fp4_mapping first = file_bytes(SAMPLES "split-00001-of-00002.gguf");
    write_bytes("@split-00001-of-00002.gguf", first.bytes, first.size);
    write_bytes("@renamed.gguf", first.bytes, first.size);
    REFUSES("another shard", "dequantize @split-00001-of-00002.gguf:nv -o @x.npy");
    REFUSES("another shard", "dequantize @renamed.gguf -o @x.npy");
}

#include <sys/stat.h>

#include "experiments/tensors/npy.h"
#include "tests/files/support.h"

TestSuite(npy, .init = shell_open, .fini = files_close);

Test(npy, reads_each_form_that_numpy_and_ml_dtypes_write) {
    static const char *const forms[] = {
        "f16",           "f32-big-endian", "f64-big-endian-fortran", "f32-version-2",
        "f32-version-3", "bf16-v2",        "bf16-i2-fortran"};
    for (int i = 0; i < FP4_COUNT(forms); i++) {
        fp4_tensor tensor = load_tensor(expand(SAMPLES "%s.npy", forms[i]), NULL);
        expect_sample_floats(&tensor);
    }
}

Test(npy, writes_the_bytes_that_numpy_does) {
    static const char *const files[] = {SAMPLES "f16.npy", GOLDEN "gauss-bf16/input.npy",
                                        GOLDEN "gauss-bf16/nv-vllm.divisor.npy",
                                        GOLDEN "layout-batched-130x6x2/gpumode-6d.npy"};
    for (int i = 0; i < FP4_COUNT(files); i++) {
        fp4_array array;
        FP4_REQUIRE_OK(fp4_npy_read(&files_pool, files[i], &array, &error));
        write_array("@copy.npy", array);
        cr_expect(same_file("@copy.npy", files[i]), "%s", files[i]);
    }
}

Test(npy, takes_any_spelling_of_the_header) {
    write_npy_header("@x.npy", "{\"shape\":(2L,\t32L,),\"fortran_order\":False,\"descr\":\"|V2\"}",
                     128);
    fp4_tensor tensor = load_tensor("@x.npy", NULL);
    cr_expect(tensor.floats.type == FP4_BF16 && tensor.floats.rows == 2 &&
              tensor.floats.cols == 32);
}

Test(npy, says_what_is_wrong_with_a_header) {
    static const struct {
        const char *type, *shape, *words;
    } cases[] = {
        {"<f4", "(2, 32)",
         "x.npy: it is truncated: [2, 32] of <f4 takes 256 bytes, but it holds 128"},
        {"<f2", "(32,)", "too long"},
        {"<f2", "(4294967296, 4294967296)", "over 2^48"},
        {"<f2", "(99999999999999999999999, 0)", "over 2^48"},
        {"<f2", "(-2, -32)", "malformed shape"},
        {"<f2", "(1,1,1,1,1,1,1,1,64)", "over 8 dimensions"},
        {"<i4", "(32,)", "its type is '<i4'"},
        {"|u1", "(128,)", "its type is |u1"},
        {"<f2", "(64,), 'extra': 1", "unknown key"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        write_npy_header("@x.npy",
                         expand("{'descr': '%s', 'fortran_order': False, 'shape': %s}",
                                cases[i].type, cases[i].shape),
                         128);
        REFUSES(cases[i].words, "quantize @x.npy --recipe mx-even -o @q");
    }
    write_npy_header("@x.npy", "{'descr': '<f2', 'shape': (64,)}", 128);
    REFUSES("lacks", "inspect @x.npy");
    write_npy_header("@x.npy", "{'descr': '<f2', 'fortran_order': True, 'shape': (0, 32)}", 0);
    REFUSES("holds nothing", "quantize @x.npy --recipe mx-even -o @q");
}

Test(npy, says_how_to_save_what_it_cannot_read) {
    REFUSES("object array; save", "inspect " SAMPLES "object.npy");
    REFUSES("structured array; save", "inspect " SAMPLES "structured.npy");
    REFUSES("archive.npz: it is an .npz or .pt archive; save", "inspect " SAMPLES "archive.npz");
    REFUSES(".npz or .pt", "quantize " SAMPLES "archive.npz:x --recipe mx-even -o @q");
    shell_write("lfs.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    REFUSES("git lfs pull", "inspect @lfs.safetensors");
    shell_write("empty.npy", "");
    REFUSES("empty.npy: it is empty", "inspect @empty.npy");
    cr_assert_eq(mkfifo(shell_path("pipe.npy"), 0600), 0);
    REFUSES("not a regular file", "inspect @pipe.npy");
}

Test(npy, refuses_a_file_cut_anywhere) {
    fp4_mapping whole = file_bytes(SAMPLES "f32-version-2.npy");
    for (int64_t size = 0; size < whole.size; size++) {
        fp4_mapping cut = {memcpy(scratch_memory(size), whole.bytes, (size_t)size), size};
        fp4_array array;
        FP4_REQUIRE(fp4_npy_parse(&files_pool, cut, &array, NULL) == FP4_INVALID, "%d", (int)size);
    }
}

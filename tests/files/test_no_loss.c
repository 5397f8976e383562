/* A command that writes tensors loses no other, and says why when it cannot write. */
#include "tests/files/support.h"

#define INPUT "\"$OLDPWD\"/" GOLDEN "gauss-f32/input.npy"

static void write_inputs(void) {
    shell_open();
    cr_assert_eq(
        shell_run("cp " INPUT " x.npy && fp4lab quantize x.npy --recipe nv-vllm -o q").status, 0);
}

TestSuite(no_loss, .init = write_inputs, .fini = files_close);

Test(no_loss, commands_that_write_one_file_at_once_keep_every_tensor, .disabled = NEEDS_JANSSON) {
    shell_result result = shell_run(
        "for n in 1 2 3 4; do fp4lab quantize x.npy --recipe mx-even -o m.safetensors:w$n & "
        "fp4lab dequantize q -o m.safetensors:x$n & done; wait");
    cr_expect_str_empty(result.err);
    EXPECT_TEXT(SUCCEEDS("inspect @m.safetensors"), "12 tensors, 4 with FP4 codes");
}

Test(no_loss, a_tensor_is_not_written_into_a_checkpoint_or_over_its_name,
     .disabled = NEEDS_JANSSON) {
    cr_assert_eq(shell_run("mkdir m && cp \"$OLDPWD\"/" SAMPLES "model* m").status, 0);
    static const char *const outputs[] = {"m:modelopt", "m/:modelopt", "m",
                                          "m/model.safetensors.index.json:modelopt",
                                          "m/model-00001-of-00004.safetensors:modelopt"};
    for (int i = 0; i < FP4_COUNT(outputs); i++) {
        REFUSES("into a checkpoint's", "quantize @x.npy --recipe mx-even -o @%s", outputs[i]);
        REFUSES("into a checkpoint's", "dequantize @q -o @%s", outputs[i]);
    }
    cr_assert_eq(shell_run("cp q.data.npy m:modelopt.data.npy").status, 0);
    REFUSES("both a checkpoint and the files of a prefix", "inspect @m:modelopt");
}

Test(no_loss, an_output_does_not_replace_an_input_by_any_name) {
    cr_assert_eq(
        shell_run("ln -s x.npy link.npy && ln x.npy hard.scales.npy && cp x.npy y.global.npy")
            .status,
        0);
    REFUSES("is the input", "dequantize @q -o @./q.divisor.npy");
    REFUSES("is the input", "gemm --a @q --b @x.npy --recipe nv-vllm -o @link.npy");
    REFUSES("is the input", "layout @q.scales.npy --to 8x4 -o @q.scales.npy");
    REFUSES("is the input", "quantize @x.npy --recipe mx-even -o @hard");
    REFUSES("is the input", "quantize @y.global.npy --recipe mx-even -o @y");
    SUCCEEDS("compare @x.npy " GOLDEN "gauss-f32/input.npy");
}

Test(no_loss, a_full_disk_or_a_size_limit_is_named) {
    shell_expect_refusal("ulimit -f 2; fp4lab quantize x.npy --recipe mx-even -o q",
                         "File too large");
    shell_expect_refusal("ulimit -f 2; fp4lab dequantize q -o y.npy", "File too large");
    shell_expect_refusal("fp4lab dequantize q -o /dev/full", "No space left");
    SUCCEEDS("compare @q " GOLDEN "gauss-f32/nv-vllm");
}

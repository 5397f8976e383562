#include "tests/files/support.h"

#define GAUSS GOLDEN "gauss-bf16/"

TestSuite(diagnose_quantizer, .init = shell_open, .fini = files_close);

static const char *expect_cause(const char *recipe, const char *got, const char *cause,
                                const char *words) {
    const char *account = expect_exit(
        strcmp(cause, "none") != 0,
        expand("diagnose --input " GAUSS "input.npy --recipe %s --got %s", recipe, got));
    EXPECT_TEXT(account, expand("cause: %s\n", cause));
    EXPECT_TEXT(account, words);
    return account;
}

Test(diagnose_quantizer, lists_the_recipes_that_give_a_tensor) {
    expect_cause("mx-even", GAUSS "mx-aiter", "none", "give it: mx-even mx-aiter\n");
    expect_cause("mx-even", GAUSS "mx-ceil", "scale-rule", "give it: mx-ceil\n");
    expect_cause("mx-floor", GAUSS "mx-ggml", "tie-rule", "toward zero");
    expect_cause("mx-rceil", GAUSS "mx-openai", "tie-rule", "away from zero");
    expect_cause("nv-torchao", GAUSS "nv-vllm", "scale-rule", "scales are those of nv-vllm");
}

Test(diagnose_quantizer, names_faults_in_the_bytes) {
    fp4_matrix right = golden_matrix("gauss-bf16", "mx-even");
    draft got = blank_draft(FP4_MXFP4, right.rows, right.cols);
    int64_t bytes = right.rows * right.cols / 2;
    memcpy(got.scales, right.scales, (size_t)bytes / 16);
    for (int64_t i = 0; i < bytes; i++)
        got.data[i] = (uint8_t)(right.data[i] << 4 | right.data[i] >> 4);
    write_matrix("@q", &got.matrix);
    expect_cause("mx-even", "@q", "nibble-order", "give it: none");
    memcpy(got.data, right.data, (size_t)bytes);
    for (int64_t i = 0; i < bytes / 16; i++)
        got.scales[i] = right.scales[i] < 127 ? 127 : right.scales[i];
    write_matrix("@q", &got.matrix);
    expect_cause("mx-even", "@q", "scale-rule", "saturates on NVIDIA");
    got.data[bytes - 1] ^= 1;
    write_matrix("@q", &got.matrix);
    expect_cause("mx-even", "@q", "unknown", "codes: 1,");
}

Test(diagnose_quantizer, names_a_wrong_tensor_scale) {
    fp4_matrix got = load_tensor(GAUSS "nv-vllm", NULL).matrix;
    got.tensor_scale.scaling = FP4_MULTIPLIES;
    write_matrix("@q", &got);
    expect_cause("nv-vllm", "@q", "global-scale", "inverted");
    got.tensor_scale.scaling = FP4_UNSCALED;
    write_matrix("@q", &got);
    expect_cause("nv-vllm", "@q", "global-scale", "dropped");
    SUCCEEDS("quantize " GAUSS "input.npy --recipe nv-vllm --tensor-scale 300 -o @q");
    expect_cause("nv-vllm", "@q", "global-scale", "no fault if it was calibrated");
    expect_cause("nv-vllm --tensor-scale 300", "@q", "none", "nv-vllm");
    REFUSES("it is nvfp4 [37, 256], but the recipe gives mxfp4",
            "diagnose --input " GAUSS "input.npy --recipe mx-even --got @q");
}

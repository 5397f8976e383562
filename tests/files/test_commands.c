#include <math.h>
#include <sys/stat.h>

#include "experiments/tensors/names.h"
#include "tests/files/support.h"

#define GAUSS GOLDEN "gauss-bf16/"

TestSuite(file_commands, .init = shell_open, .fini = files_close);

Test(file_commands, quantize_writes_the_golden_files_and_no_stale_tensor_scale) {
    static const char *const parts[] = {"data", "scales", "global", "divisor"};
    for (int i = FP4_RECIPE_COUNT - 1; i >= 0; i--) {
        const char *recipe = fp4_recipe_name((fp4_recipe)i);
        SUCCEEDS("quantize " GAUSS "input.npy --recipe %s -o @q", recipe);
        for (int p = 0; p < FP4_COUNT(parts); p++) {
            const char *golden = expand(GAUSS "%s.%s.npy", recipe, parts[p]);
            const char *ours = expand("@q.%s.npy", parts[p]);
            cr_expect(fp4_is_file(golden) ? same_file(golden, ours) : !fp4_is_file(ours), "%s",
                      golden);
        }
    }
}

Test(file_commands, quantize_prints_the_error_it_introduced) {
    float values[64] = {6, 5, 0.125F, [32] = NAN};
    write_array("@x.npy", (fp4_array){FP4_ELEMENT_F32, 3, {2, 1, 32}, values, ""});
    const char *account = SUCCEEDS("quantize @x.npy --recipe mx-even -o @q");
    EXPECT_TEXT(account, "mxfp4 [2, 32] from f32 by mx-even");
    /* 5 becomes 4 and 0.125 becomes 0: sqrt(1.015625 / 61.015625) = 0.129 */
    EXPECT_TEXT(account, "relative RMS 12.9% (SQNR 17.79 dB), RMS 0.178, largest 1; 3.12%");
    EXPECT_TEXT(account, "32 values are NaN or Inf");
}

Test(file_commands, a_calibrated_tensor_scale_is_used_as_given) {
    SUCCEEDS("quantize " GAUSS "input.npy --recipe nv-vllm --tensor-scale 100.5 -o @q");
    fp4_tensor_scale scale = load_tensor("@q", NULL).matrix.tensor_scale;
    cr_expect(scale.scaling == FP4_DIVIDES && scale.value == 100.5F);
    SUCCEEDS("gemm --a @q --b " GAUSS "nv-vllm -o @c.npy");
    SUCCEEDS("gemm --a " GAUSS "input.npy --a-tensor-scale 100.5 --b " GAUSS
             "input.npy --recipe nv-vllm -o @d.npy");
    cr_expect(same_file("@c.npy", "@d.npy"));
    REFUSES("no tensor scale",
            "quantize " GAUSS "input.npy --recipe mx-even --tensor-scale 2 -o @r");
    REFUSES("above 0", "quantize " GAUSS "input.npy --recipe nv-vllm --tensor-scale nan -o @r");
    REFUSES("already quantized", "gemm --a @q --a-tensor-scale 2 --b @q -o @e.npy");
}

Test(file_commands, quantize_that_fails_leaves_the_old_tensor_whole) {
    SUCCEEDS("quantize " GAUSS "input.npy --recipe nv-vllm -o @q");
    write_array("@x.npy", (fp4_array){FP4_ELEMENT_F32, 1, {48}, (float[48]){INFINITY}, ""});
    REFUSES("x.npy: K is 48, but mx-even needs a multiple of 32",
            "quantize @x.npy --recipe mx-even -o @q");
    REFUSES("x.npy: nv-vllm has no tensor scale", "quantize @x.npy --recipe nv-vllm -o @q");
    cr_assert_eq(mkdir(shell_path("q.global.npy"), 0700), 0);
    REFUSES("q.global.npy: cannot write", "quantize " GAUSS "input.npy --recipe mx-even -o @q");
    SUCCEEDS("compare " GAUSS "nv-vllm @q");
}

Test(file_commands, dequantize_writes_f32) {
    fp4_matrix matrix = load_tensor(GAUSS "nv-vllm", NULL).matrix;
    cr_assert_eq(matrix.tensor_scale.scaling, FP4_DIVIDES);
    float *values = scratch_memory(matrix.rows * matrix.cols * 4);
    FP4_REQUIRE_OK(fp4_dequantize(&matrix, FP4_F32, values, 1, &error));
    write_array("@x.npy", (fp4_array){FP4_ELEMENT_F32, 2, {matrix.rows, matrix.cols}, values, ""});
    SUCCEEDS("dequantize " GAUSS "nv-vllm -o @y.npy");
    cr_expect(same_file("@x.npy", "@y.npy"));
}

Test(file_commands, layout_gives_upstreams_files_both_ways) {
    static const char *const cases[][4] = {
        {"layout-scales-300x11", "scales", "aiter-scales", "300x11"},
        {"layout-scales-300x11", "scales", "blocked", "300x11"},
        {"layout-scales-1x1", "scales", "gpumode-6d", "1x1"},
        {"layout-batched-130x6x2", "scales", "gpumode-6d", "130x6x2"},
        {"layout-weight-48x96", "data", "aiter-weight", "48x96"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        const char *plain = expand(GOLDEN "%s/%s.npy", cases[i][0], cases[i][1]);
        SUCCEEDS("layout %s --to %s -o @s.npy", plain, cases[i][2]);
        cr_expect(same_file("@s.npy", expand(GOLDEN "%s/%s.npy", cases[i][0], cases[i][2])));
        SUCCEEDS("layout @s.npy --from %s --shape %s -o @p.npy", cases[i][2], cases[i][3]);
        cr_expect(same_file("@p.npy", plain));
    }
    REFUSES("s.npy: it holds 4608 bytes", "layout @s.npy --from blocked --shape 3x3 -o @x.npy");
    REFUSES("2^48", "layout @s.npy --from blocked --shape 99999999999x99999999999 -o @x.npy");
    REFUSES("not RxC", "layout @s.npy --from blocked --shape 3x3x -o @x.npy");
    REFUSES("--shape", "layout @s.npy --from blocked -o @x.npy");
    REFUSES("16 rows", "layout " GAUSS "mx-even.data.npy --to aiter-weight -o @x.npy");
}

static void expect_product(const char *folder, const char *options, const char *result) {
    SUCCEEDS("gemm --a " GOLDEN "%s/a --b " GOLDEN "%s/b%s -o @c.npy", folder, folder, options);
    cr_expect(same_file("@c.npy", expand(GOLDEN "%s/%s.npy", folder, result)), "%s%s", folder,
              options);
}

Test(file_commands, gemm_gives_the_golden_products_in_each_formats_type) {
    expect_product("gemm-mx-cancel", "", "c");
    expect_product("gemm-nv-cancel", " --model exact", "c");
    expect_product("gemm-nv-gauss", " --out-type f32", "c-f32");
    expect_product("gemm-nv-dual-gpumode", " --b2 " GOLDEN "gemm-nv-dual-gpumode/b2", "c");
}

Test(file_commands, gemm_predicts_the_sums_of_a_real_card) {
    expect_product("hopper-mx-wide", " --model hopper --out-type f32", "c");
    expect_product("hopper-nv-wide", " --model hopper --out-type f32", "c");
    expect_product("hopper-nv-small", " --model hopper --out-type f32", "c");
}

static const char *expect_prediction_within_bound(const char *model) {
    fp4_product product = {load_tensor(GAUSS "nv-vllm", NULL).matrix,
                           {load_tensor(GAUSS "nv-modelopt", NULL).matrix,
                            load_tensor(GAUSS "nv-torchao", NULL).matrix},
                           1,
                           FP4_F16};
    const char *said = SUCCEEDS("gemm --a " GAUSS "nv-vllm --b " GAUSS "nv-modelopt --b2 " GAUSS
                                "nv-torchao --model %s -o @c.npy",
                                model);
    const void *got = load_tensor("@c.npy", NULL).floats.values;
    int64_t count = product.a.rows * product.b[0].rows;
    fp4_interval *bounds = scratch_memory(count * (int64_t)sizeof *bounds);
    FP4_REQUIRE_OK(fp4_gemm_bounds(&product, bounds, 1, &error));
    for (int i = 0; i < count; i++) {
        float value = fp4_load(FP4_F16, got, i);
        FP4_REQUIRE(value >= bounds[i].low && value <= bounds[i].high, "output %d", i);
    }
    return said;
}

Test(file_commands, a_prediction_with_tensor_scales_and_a_gate_is_within_the_bound) {
    cr_expect_str_empty(expect_prediction_within_bound("hopper"));
    const char *said = expect_prediction_within_bound("blackwell");
    EXPECT_TEXT(said, "unconfirmed");
}

Test(file_commands, gemm_quantizes_floats_by_mx_even_but_not_beside_nvfp4) {
    SUCCEEDS("gemm --a " GAUSS "input.npy --b " GAUSS "mx-floor -o @c.npy");
    SUCCEEDS("gemm --a " GAUSS "mx-even --b " GAUSS "mx-floor -o @d.npy");
    cr_expect(same_file("@c.npy", "@d.npy"));
    REFUSES("needs an nvfp4 --recipe",
            "gemm --a " GAUSS "input.npy --b " GAUSS "nv-vllm -o @e.npy");
    REFUSES("it is nvfp4, but", "gemm --a " GAUSS "mx-even --b " GAUSS "nv-vllm -o @e.npy");
    REFUSES("f16.npy: K is 64", "gemm --a " GAUSS "mx-even --b " SAMPLES "f16.npy -o @e.npy");
}

Test(file_commands, help_takes_the_name_of_a_command) {
    const char *said = SUCCEEDS("help gemm");
    EXPECT_TEXT(said, "usage: fp4lab gemm");
    REFUSES("unknown command 'gem'", "help gem");
}

Test(file_commands, bad_usage_is_one_line) {
    REFUSES("quantize needs --recipe", "quantize " GAUSS "input.npy -o @q");
    REFUSES("unknown recipe 'mx'", "quantize " GAUSS "input.npy --recipe mx -o @q");
    REFUSES("needs EXPECTED and GOT", "compare @a.npy");
    REFUSES("unexpected argument 'b'", "inspect a b");
    REFUSES("unknown option '--recipe'", "dequantize q --recipe mx-even -o @x.npy");
    REFUSES("not exact, hopper or blackwell", "gemm --a a --b b --model volta -o @c.npy");
    REFUSES("holds floats", "dequantize " GAUSS "input.npy -o @x.npy");
    REFUSES("no/x.npy: cannot write", "dequantize " GAUSS "mx-even -o @no/x.npy");
    REFUSES("only .npy and safetensors", "dequantize " GAUSS "mx-even -o @x.gguf:w");
    REFUSES("needs a name", "quantize " GAUSS "input.npy --recipe mx-even -o @");
    REFUSES("m.gguf: no such file", "inspect @m.gguf:w");
}

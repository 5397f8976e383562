/* check and bench on operands from files. */
#include "experiments/problems/parts/product.h"
#include "experiments/suites/suite.h"
#include "experiments/tensors/save.h"
#include "tests/plugins/faults.h"
#include "tests/reference/support.h"
#include "tests/support/shell.h"

static void open_with_files(void) {
    shell_open();
    cr_assert_eq(
        shell_run("fp4lab run --variant mxfp4-mm/cpu/auto --shape 3x32x128 --data outliers "
                  "-o mx && fp4lab run --variant nvfp4-dual/cpu/auto --shape 5x48x128 "
                  "--data outliers -o nv")
            .status,
        0);
}

TestSuite(own_data, .init = open_with_files, .fini = shell_close);

static const fp4_rows *sweep(const char *command) {
    shell_result result = shell_run("%s --variant '*/cpu/auto' --csv rows.csv", command);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    cr_expect_null(strstr(result.out, "warning"));
    return shell_rows("rows.csv");
}

static void save(const char *prefix, const fp4_matrix *matrix) {
    fp4_outputs outputs = {0};
    FP4_REQUIRE_OK(fp4_outputs_finish(
        &outputs, fp4_save_quantized(&outputs, shell_path(prefix), matrix, &error), &error));
}

Test(own_data, the_files_decide_the_problem_and_the_shape) {
    static const struct {
        const char *command, *problem, *shape;
    } cases[] = {
        {"fp4lab check --a mx/a.npy --b mx/b", "mxfp4-mm", "3x32x128"},
        {"fp4lab bench --a mx/b --b mx/b", "mxfp4-mm", "32x32x128"},
        {"fp4lab check --b mx/b", "mxfp4-mm", "16x32x128"},
        {"fp4lab bench --a nv/a --b nv/b --b2 nv/b2", "nvfp4-dual", "5x48x128"},
        {"fp4lab check --a mx/a.npy --b nv/b --recipe nv-vllm", "nvfp4-gemm", "3x48x128"},
        {"fp4lab bench --b nv/b --b2 nv/b2 --m 7", "nvfp4-dual", "7x48x128"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        const fp4_rows *rows = sweep(cases[i].command);
        cr_assert_eq(rows->count, 1);
        cr_expect_str_eq(rows->items->problem, cases[i].problem);
        cr_expect_str_eq(rows->items->data, "files");
        cr_expect_eq(strcmp(fp4_name_shape(rows->items->shape).text, cases[i].shape), 0);
        cr_expect_eq(rows->items->verdict, FP4_EXACT);
    }
    cr_expect_eq(sweep("fp4lab check --b nv/b --m 1,2,2 --m 9")->items[2].shape.m, 9);
}

/* Both directions of tensor scale meet in one factor. */
Test(own_data, a_kernel_is_given_the_values_of_the_files) {
    fp4_random random = {3};
    draft a = random_draft(&random, FP4_NVFP4, 2, 64, 1, 126);
    draft b = random_draft(&random, FP4_NVFP4, 16, 64, 1, 126);
    a.matrix.tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 3};
    b.matrix.tensor_scale = (fp4_tensor_scale){FP4_DIVIDES, 8};
    save("a", &a.matrix);
    save("b", &b.matrix);
    fp4_own_data own = {.problem = FP4_NVFP4_GEMM, .has_a = 1};
    fp4_inputs inputs;
    fp4_own_files files = {
        .product.operands = {{.name = shell_path("a")}, {.name = shell_path("b")}}};
    FP4_REQUIRE_OK(fp4_testbench_of(own.problem)->load(&own, &files, &error));
    FP4_REQUIRE_OK(fp4_inputs_create(&(fp4_instance){.task = {own.problem, own.shape, FP4_F16, 1}},
                                     &inputs, &error));
    FP4_REQUIRE_OK(fp4_testbench_of(own.problem)->fill(&inputs, &own, (fp4_draw){1, 0}, &error));
    cr_expect(inputs.host.args.factors && inputs.host.args.factors[0] == 0.375F);
    cr_expect_arr_eq(fp4_inputs_operand(&inputs, FP4_OPERAND_A).data, a.data, 64);
    cr_expect_arr_eq(fp4_inputs_operand(&inputs, FP4_OPERAND_B).scales, b.scales, 64);

    FP4_REQUIRE_OK(fp4_testbench_of(own.problem)->fill(&inputs, &own, (fp4_draw){1, 1}, &error));
    cr_expect_eq(fp4_inputs_operand(&inputs, FP4_OPERAND_A).data[0], a.data[32] ^ 0x88);
    cr_expect_arr_eq(fp4_inputs_operand(&inputs, FP4_OPERAND_B).scales + 60, b.scales, 4);
    fp4_inputs_free(&inputs);
    fp4_pool_free(&own.pool);
}

Test(own_data, mxfp4_activations_keep_their_values_as_floats_or_as_codes) {
    static const char *const names[] = {"mx/a.npy", "mx/b"};
    for (int i = 0; i < FP4_COUNT(names); i++) {
        fp4_own_data own = {.problem = FP4_MXFP4_MM, .has_a = 1};
        fp4_inputs inputs;
        fp4_own_files files = {
            .product.operands = {{.name = shell_path(names[i])}, {.name = shell_path("mx/b")}}};
        FP4_REQUIRE_OK(fp4_testbench_of(own.problem)->load(&own, &files, &error));
        FP4_REQUIRE_OK(fp4_inputs_create(
            &(fp4_instance){.task = {own.problem, own.shape, FP4_BF16, 1}}, &inputs, &error));
        FP4_REQUIRE_OK(
            fp4_testbench_of(own.problem)->fill(&inputs, &own, (fp4_draw){1, 0}, &error));
        fp4_product product = fp4_inputs_product(&inputs, 0);
        cr_expect_arr_eq(exact_outputs(&product),
                         exact_outputs(&((fp4_loaded_product *)own.operands)->product),
                         (size_t)(2 * own.shape.m * own.shape.n));
        fp4_inputs_free(&inputs);
        fp4_pool_free(&own.pool);
    }
}

Test(own_data, scales_outside_the_range_of_the_kernels_are_reported) {
    draft mx = blank_draft(FP4_MXFP4, 16, 64), nv = blank_draft(FP4_NVFP4, 16, 64);
    memcpy(mx.scales, (uint8_t[]){0, 76, 77, 177, 178, 255, 0}, 7);
    set_code(&mx, 0, 5, 1);
    nv.scales[3] = 0xB8;
    save("far", &mx.matrix);
    save("signed", &nv.matrix);
    EXPECT_TEXT(shell_run("fp4lab check --variant '*/cpu/auto' --b far").out,
                "warning: far: 3 of its block scales are outside the range");
    EXPECT_TEXT(shell_run("fp4lab check --variant '*/cpu/auto' --b signed").out,
                "warning: signed: 1 of its block scales is outside");
}

Test(own_data, a_failure_is_reproduced_from_the_same_files) {
    shell_result result =
        shell_run("fp4lab check --plugin $PLUGINS/arithmetic-mxfp4-mm.so --variant "
                  "'*/arithmetic' --b mx/b --m 2 --config fault=%d",
                  NIBBLE_ORDER);
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "--b mx/b --m 2 --seed 1 --config fault=3\n");
}

Test(own_data, operands_that_no_kernel_takes_are_refused_by_name) {
    draft odd = blank_draft(FP4_MXFP4, 16, 96);
    save("odd", &odd.matrix);
    static const char *const cases[][2] = {
        {"fp4lab check --a mx/a.npy", "--a needs --b"},
        {"fp4lab check --b mx/b --a-layout aiter", "--a-layout needs --a"},
        {"fp4lab check --m 4", "--m goes with --b"},
        {"fp4lab check --b mx/b --m 0", "--m: '0' is not from 1"},
        {"fp4lab check --b mx/b --shape 1x16x64", "leave out --shape"},
        {"fp4lab bench --b mx/b --data wide", "leave out --shape"},
        {"fp4lab check --b nowhere.npy", "nowhere.npy"},
        {"fp4lab check --b odd", "odd: K is 96, but must be a multiple of 64"},
        {"fp4lab check --b mx/a.npy", "mx/a.npy: N is 3, but must be a multiple of 16"},
        {"fp4lab check --a nv/a --b mx/b", "is mxfp4"},
        {"fp4lab check --b mx/b --b2 mx/b", "only NVFP4 kernels take a second B"},
        {"fp4lab check --b mx/b --variant 'nvfp4*'", "no selected variant takes"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++)
        shell_expect_refusal(cases[i][0], cases[i][1]);
}

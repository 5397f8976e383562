/* The host code for a card, against a stand-in for CUDA that runs the kernels on the model. */
#include "tests/support/shell.h"

TestSuite(blackwell_card, .init = shell_open, .fini = shell_close);

static const fp4_rows *sweep(const char *environment, const char *command) {
    shell_result result =
        shell_run("FP4LAB_BLACKWELL= %s \"$PLUGINS\"/blackwell/fp4lab %s --csv rows.csv",
                  environment, command);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    return shell_rows("rows.csv");
}

static void expect_own_kernels_alone(const char *environment, int is_sm120) {
    const fp4_rows *rows =
        sweep(environment, "check --variant '*/blackwell/[0a]*,*/peer_cublaslt' --data wide,narrow "
                           "--shape 33x48x320 --shape 130x16x64x3");
    cr_expect_geq(rows->count, 2 * (15 + 10));
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++) {
        const char *step = strrchr(row->variant, '/') + 1;
        int is_foreign = *step == '0' && (strstr(step, "sm120") != NULL) != is_sm120;
        cr_expect_str_eq(row->device, "NVIDIA stand-in");
        cr_expect_eq(row->verdict == FP4_SKIPPED, is_foreign, "%s: %s", row->variant, row->note);
    }
}

Test(blackwell_card, each_card_checks_its_own_steps_auto_and_cublaslt) {
    expect_own_kernels_alone("STAND_IN_SM=100", 0);
    expect_own_kernels_alone("STAND_IN_SM=120", 1);
}

Test(blackwell_card, b300_and_dgx_spark_take_their_familys_steps) {
    const char *command = "check --variant 'nvfp4-gemm/blackwell/0*' --data narrow --shape 1x16x64";
    for (int is_spark = 0; is_spark < 2; is_spark++) {
        const fp4_rows *rows = sweep(is_spark ? "STAND_IN_SM=121" : "STAND_IN_SM=103", command);
        cr_expect_eq(rows->count, 2);
        for (int step = 0; step < rows->count; step++)
            cr_expect_eq(rows->items[step].verdict, step == is_spark ? FP4_EXACT : FP4_SKIPPED);
    }
}

Test(blackwell_card, that_the_build_has_no_code_for_is_told_what_it_needs) {
    shell_result result = shell_run("STAND_IN_SM=121 STAND_IN_LACKS_CODE=1 FP4LAB_BLACKWELL=card "
                                    "\"$PLUGINS\"/blackwell/fp4lab list");
    EXPECT_TEXT(result.out, "needs kernels built for sm_121a");
}

Test(blackwell_card, is_timed_by_both_protocols_beside_its_floor) {
    const fp4_rows *rows =
        sweep("STAND_IN_SM=100",
              "bench --variant '*-dual/blackwell/0[12]*' --shape 1x16x64 --protocol stream,single");
    cr_assert_eq(rows->count, 4);
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++) {
        int kernels = strstr(row->variant, "unfused") ? 3 : 1;
        cr_expect_float_eq(row->median_us, 100.0 * kernels, 0.1, "%s", row->variant);
        cr_expect_float_eq(row->floor_us, 100, 0.1);
    }
}

Test(blackwell_card, that_sums_otherwise_than_published_is_bounded) {
    const char *command =
        "check --variant 'nvfp4-dual/blackwell/auto' --data wide --shape 128x128x1024";
    cr_expect_eq(sweep("STAND_IN_SM=100", command)->items->verdict, FP4_MODEL);
    cr_expect_eq(sweep("STAND_IN_SM=100 STAND_IN_ROUNDS=1", command)->items->verdict, FP4_BOUNDED);
}

Test(blackwell_card, and_a_hopper_card_each_go_to_their_own_target) {
    const char *list = "STAND_IN_SM=%d FP4LAB_BLACKWELL= \"$PLUGINS\"/blackwell/fp4lab list";
    for (int sm = 90; sm <= 110; sm += 10) {
        shell_result result = shell_run(list, sm);
        cr_expect_eq(strstr(result.out, "hopper: NVIDIA stand-in") != NULL, sm == 90);
        cr_expect_eq(strstr(result.out, "blackwell: NVIDIA stand-in") != NULL, sm == 100);
    }
}

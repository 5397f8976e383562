/* The Blackwell ladders on the model, beyond the edges that every variant passes. */
#include <stdlib.h>

#include "kernels/blackwell/blackwell.h"
#include "kernels/blackwell/burn.h"
#include "tests/support/long.h"
#include "tests/support/shell.h"

static void use_model(void) {
    shell_open();
    setenv(FP4_BLACKWELL_VARIABLE, "model", 1);
}

TestSuite(blackwell_ladders, .init = use_model, .fini = shell_close);

/* Returns how many rows were not skipped. */
static int count_passes(const char *options) {
    shell_result result = shell_run("fp4lab check --csv rows.csv --timeout 600 %s", options);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    int count = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        const fp4_row *row = &rows->items[i];
        cr_expect_eq(strcmp(row->device, "blackwell-model"), 0, "%s", row->device);
        cr_expect_neq(row->verdict, FP4_BOUNDED, "%s has no replay", row->variant);
        count += row->verdict != FP4_SKIPPED;
    }
    return count;
}

/* The short shape has several tiles each way, all of them full. */
Test(blackwell_ladders, pass_a_shape_of_many_tiles_or_in_the_long_run_a_contests) {
    cr_expect_eq(
        count_passes(is_long_run()
                         ? "--variant '*/blackwell/0*' --data contest --shape 256x3072x4096"
                         : "--variant '*/blackwell/0*' --data contest --shape 256x256x1024"),
        9);
}

/* Of each width: 4 and 5 stages fit for the dual GEMM, and 6 or 7, and 8, for one product. */
Test(blackwell_ladders, pass_in_every_configuration_that_fits) {
    cr_expect_eq(count_passes("--variant '*/blackwell/0*_pipelined,*/blackwell/01_two*' --shape "
                              "17x80x2112 --data wide --all-configs --out-type bf16"),
                 2 * (4 + 5 + 6 + 8 + 6 + 8));
}

Test(blackwell_ladders, are_chosen_by_shape_and_declined_when_slow_on_the_model) {
    shell_result result =
        shell_run("fp4lab check --variant 'mxfp4-mm/blackwell/auto' --data contest "
                  "--shape 4x128x512 --shape 4x128x4096 --shape 1x19200x64");
    EXPECT_TEXT(result.out, "(02_fused, by rule)");
    EXPECT_TEXT(result.out, "(01_two_stage width=64 stages=8 prefetch=1, by rule)");
    result = shell_run(
        "fp4lab check --variant 'nvfp4-gemm/blackwell/auto' --data contest --shape 1x16384x64");
    EXPECT_TEXT(result.out, "width=128 stages=1");
    unsetenv(FP4_BLACKWELL_VARIABLE);
    result = shell_run("CUDA_VISIBLE_DEVICES= fp4lab check --variant '*/blackwell/03_pipelined' "
                       "--shape 512x4096x7168 --data contest");
    EXPECT_TEXT(result.out, "slow on the model: set FP4LAB_BLACKWELL=model");
}

Test(blackwell_ladders, have_floors_that_keep_the_rules) {
    fp4_device device;
    fp4_error error;
    double operations = 0;
    cr_assert_eq(fp4_blackwell_runtime.open(&device, &error), FP4_OK);
    device.units = 2;
    cr_expect_eq(fp4_burn_tensor(&device, 3, &operations, &error), FP4_OK);
    cr_expect_eq(operations, 2 * 3 * 2.0 * 128 * 256 * 64);
    cr_expect_eq(fp4_burn_warps(&device, 3, &operations, &error), FP4_OK);
    cr_expect_eq(device.runtime->finish(&device, &error), FP4_OK, "%s", error.text);
    fp4_blackwell_runtime.close(&device);
}

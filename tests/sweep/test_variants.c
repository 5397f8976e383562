/* Every variant in the build, whatever it is, on every target that has a device here. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "tests/support/long.h"
#include "tests/support/shell.h"
#include "variants/registry.h"

TestSuite(variants, .init = shell_open, .fini = shell_close);

ParameterizedTestParameters(variants, pass_edges_on_every_kind_of_data) {
    static int targets[8];
    int count = 0;
    for (; count < FP4_COUNT(targets) && fp4_runtimes[count]; count++)
        targets[count] = count;
    return cr_make_param_array(int, targets, count);
}

/* A variant may decline every shape only for want of an instruction set, a card or a library. */
static int cannot_run_here(const fp4_row *row) {
    static const char *const reasons[] = {"this CPU has no",  "(sm_90)",       "the card is sm_",
                                          "a Blackwell card", "was not found", "library path",
                                          "CUTLASS=",         "on sm_100"};
    for (int i = 0; i < FP4_COUNT(reasons); i++)
        if (strstr(row->note, reasons[i]))
            return 1;
    return 0;
}

static void expect_a_passing_row(const fp4_rows *rows, const char *variant) {
    const char *reason = "it has no row";
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (strcmp(row->variant, variant) != 0)
            continue;
        if (row->verdict != FP4_SKIPPED || cannot_run_here(row))
            return;
        reason = row->note;
    }
    cr_expect_fail("%s passes no case: %s", variant, reason);
}

static const fp4_rows *expect_no_failure(const char *target, const char *cases) {
    shell_result result = shell_run("fp4lab check --variant '*/%s/*' %s --csv rows.csv >table; "
                                    "status=$?; grep -A1 FAIL table; exit $status",
                                    target, cases);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    return shell_rows("rows.csv");
}

static int is_slow(const char *device) {
#ifdef __SANITIZE_ADDRESS__
    (void)device;
    return 1;
#else
    return strstr(device, "-model") != NULL;
#endif
}

/* One test a target, so that only one process opens each device. In the short run, a model or a
 * sanitized build gets every kind of data on one shape, and every shape on one kind. */
ParameterizedTest(const int *index, variants, pass_edges_on_every_kind_of_data) {
    const char *target = fp4_runtimes[*index]->target;
    const fp4_rows *rows = expect_no_failure(target, "--shape 3x48x192");
    if (strcmp(rows->items->device, "none") == 0)
        cr_skip_test("%s", rows->items->note);
    int is_short = is_slow(rows->items->device) && !is_long_run();
    rows = expect_no_failure(target, is_short ? "--suite edges --data narrow" : "--suite edges");
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++)
        if (strstr((*variant)->name, target))
            expect_a_passing_row(rows, (*variant)->name);
}

Test(variants, of_the_cpu_write_bf16_for_nvfp4_and_need_no_guards) {
    shell_result result = shell_run("fp4lab check --variant 'nvfp4-*/cpu/*' --shape 17x48x192x2 "
                                    "--out-type bf16 --no-guards --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    cr_expect_str_eq(shell_rows("rows.csv")->items->out_type, "bf16");
}

Test(variants, include_the_example_plugin_beside_its_peers) {
    shell_result result =
        shell_run("fp4lab check --plugin $PLUGINS/example.so --shape 17x48x192x2 --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "nvfp4-gemm/cpu/mine           17x48x192x2  narrow    exact");
    EXPECT_TEXT(result.out, "nvfp4-gemm/cpu/auto");
    cr_expect_null(strstr(result.out, "nvfp4-dual"));
}

Test(variants, include_the_cuda_example_where_it_is_built) {
    if (!fp4_runtime_find("hopper"))
        cr_skip_test("this build has no hopper target");
    shell_result result = shell_run("fp4lab check --plugin $PLUGINS/cuda-example.so --variant "
                                    "'*/mine' --shape 17x48x192x2 --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_row *row = shell_rows("rows.csv")->items;
    cr_expect_str_eq(row->variant, "nvfp4-gemm/hopper/mine");
    cr_expect_eq(row->verdict == FP4_SKIPPED, strcmp(row->device, "none") == 0);
}

/* Every variant in the build, whatever it is, on every target that has a device here. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "experiments/data/generate.h"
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

/* One test a target, so that only one process opens each device. */
ParameterizedTest(const int *index, variants, pass_edges_on_every_kind_of_data) {
    const char *target = fp4_runtimes[*index]->target;
    shell_result result = shell_run("fp4lab check --variant '*/%s/*' --suite edges --csv rows.csv "
                                    ">table; status=$?; grep -A1 FAIL table; exit $status",
                                    target);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    if (strcmp(rows->items->device, "none") == 0)
        cr_skip_test("%s", rows->items->note);
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
        int count = 0;
        for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++)
            count += strcmp(row->variant, (*variant)->name) == 0;
        if (strstr((*variant)->name, target))
            cr_expect_geq(count, 9 * FP4_DATA_COUNT, "%s has %d rows", (*variant)->name, count);
    }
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

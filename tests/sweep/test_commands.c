/* list, check, bench and run, as a user meets them. */
#include <math.h>

#include "experiments/results/stamp.h"
#include "experiments/tensors/npy.h"
#include "experiments/tensors/tensor.h"
#include "reference/gemm.h"
#include "tests/plugins/faults.h"
#include "tests/support/shell.h"
#include "variants/registry.h"

TestSuite(sweep_commands, .init = shell_open, .fini = shell_close);

#define AUTO " --variant mxfp4-mm/cpu/auto "
#define PROCESS " --plugin $PLUGINS/process.so --variant '*/process' --shape 1x16x64 "

Test(sweep_commands, list_names_every_variant_suite_and_kind_of_data) {
    shell_result result = shell_run("CUDA_VISIBLE_DEVICES= fp4lab list");
    cr_expect_eq(result.status, 0);
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++)
        EXPECT_TEXT(result.out, (*variant)->name);
    EXPECT_TEXT(result.out, "  cpu: ");
    EXPECT_TEXT(result.out, "  contest-tests  The shapes");
    EXPECT_TEXT(result.out, "  outliers ");
    result = shell_run("fp4lab list --plugin $PLUGINS/arithmetic-mxfp4-mm.so --variant '*/arith*'");
    EXPECT_TEXT(result.out, "replay=0,1  whether it has one (default: 1)");
    cr_expect_null(strstr(result.out, "auto"));
}

Test(sweep_commands, bad_usage_gets_one_line_and_status_2) {
    static const char *const cases[][2] = {
        {"fp4lab check --variant nope", "no variant in this build matches 'nope'"},
        {"fp4lab check --variant cpu/auto", "some match '*cpu/auto*'"},
        {"fp4lab check mxfp4-mm/cpu/auto", "unexpected argument"},
        {"fp4lab check --shape 4x17x64", "--shape: 4x17x64: N is 17, but must be a multiple of 16"},
        {"fp4lab check --variant 'mxfp4-mm/*' --shape 4x16x32", "K is 32"},
        {"fp4lab check --shape 0x16x64", "M is 0"},
        {"fp4lab check --shape 99999999999999999999x16x64", "must be from 1 to"},
        {"fp4lab check --shape 4x16", "not a shape"},
        {"fp4lab check --shape ''", "not a shape"},
        {"fp4lab check --shape", "--shape needs a value"},
        {"fp4lab check" AUTO "--shape 4x16x64x2", "no selected variant takes any of these shapes"},
        {"fp4lab check --suite nope", "unknown suite 'nope'"},
        {"fp4lab check --suite ./nope", "./nope: No such file"},
        {"fp4lab check --suite .", ".: Is a directory"},
        {"fp4lab check --data wide,nope", "unknown data 'nope'"},
        {"fp4lab check --data wide,", "a value is empty"},
        {"fp4lab check --seed -1", "not a whole number"},
        {"fp4lab check --seed 1 --seed 2", "given twice"},
        {"fp4lab check --out-type f32", "bf16 or f16"},
        {"fp4lab check --timeout 0", "not a number above 0"},
        {"fp4lab check --protocol stream", "unknown option '--protocol'"},
        {"fp4lab check --all-configs=1", "takes no value"},
        {"fp4lab check" AUTO "--config nope=1", "no selected variant has a parameter 'nope'"},
        {"fp4lab check" PROCESS "--config fault=99", "no selected variant takes fault=99"},
        {"fp4lab check --config fault", "is not NAME=V1,V2"},
        {"fp4lab check --config fault=1,x", "must be integers"},
        {"fp4lab check --config 'fault=1, 2'", "must be integers"},
        {"fp4lab check" AUTO "--csv nowhere/rows.csv", "nowhere/rows.csv"},
        {"fp4lab check --plugin nope.so", "nope.so: No such file"},
        {"echo text >text.so; fp4lab check --plugin text.so", "text.so"},
        {"fp4lab check --plugin $PLUGINS/malformed.so", "has version 3, not 1 to 2"},
        {"fp4lab check" PROCESS "--plugin $PLUGINS/process.so", "already a variant named"},
        {"fp4lab bench --protocol cold", "unknown protocol 'cold'"},
        {"fp4lab bench --seconds nan", "not a number above 0"},
        {"fp4lab run" AUTO "--shape 1x16x64", "run needs"},
        {"fp4lab run --variant '*/cpu/auto' --shape 1x16x64 -o case", "the options select 6"},
        {"fp4lab run" PROCESS "--config fault=8 -o case", "nothing was saved: not today"},
        {"fp4lab worker 0 1", "only check, bench, tune and run"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++)
        shell_expect_refusal(cases[i][0], cases[i][1]);
}

Test(sweep_commands, options_repeat_or_take_commas_and_each_row_is_described) {
    shell_write("mine.txt", "mxfp4-mm 2x16x64\n");
    shell_result result =
        shell_run("fp4lab check --variant mxfp4-mm/cpu/01_plain,mxfp4-mm/cpu/auto "
                  "--variant='mxfp4-mm/cpu/a*' --shape 1x16x64,3x16x64 --suite "
                  "mine.txt --data wide --data narrow,wide --seed 9 --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s", result.err);
    cr_expect_str_empty(result.err);
    EXPECT_TEXT(result.out, "seed 9");
    EXPECT_TEXT(result.out, " s: 12 exact\n");
    const fp4_row *row = &shell_rows("rows.csv")->items[11];
    cr_expect_str_eq(row->variant, "mxfp4-mm/cpu/auto");
    cr_expect_str_eq(row->data, "narrow");
    cr_expect_str_eq(row->protocol, "check");
    cr_expect_str_eq(row->commit, fp4_build_commit());
    cr_expect(row->shape.m == 2 && row->seed == 9 && isnan(row->median_us));
}

Test(sweep_commands, configs_multiply_in_the_variants_that_have_them) {
    static const char *const common =
        "fp4lab check --plugin $PLUGINS/arithmetic-mxfp4-mm.so" AUTO "--shape 1x16x64 --data wide "
        "--csv rows.csv";
    shell_run("%s --config fault=0,%d --config replay=0,1", common, SWAPPED_GATE);
    cr_expect_eq(shell_rows("rows.csv")->count, 5);
    cr_expect_str_eq(shell_rows("rows.csv")->items[0].config, "fault=0 replay=0 form=0");
    cr_expect_str_eq(shell_rows("rows.csv")->items[0].asked, "replay=0");
    shell_run("%s --config fault=0 --config form=0 --all-configs", common);
    cr_expect_eq(shell_rows("rows.csv")->count, 3);
}

Test(sweep_commands, bench_gives_times_floors_and_geomeans) {
    shell_result result = shell_run("fp4lab bench" AUTO "--shape 2x32x128,4x32x128 --protocol "
                                    "single,stream --seconds 0.002 --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 4);
    for (const fp4_row *row = rows->items; row < rows->items + 4; row++) {
        cr_expect(row->median_us > 0 && row->noise >= 0 && row->samples >= 3);
        cr_expect(row->floor_us == fmax(row->read_floor_us, row->math_floor_us));
        cr_expect_eq(row->bytes, row->shape.m * 128 * 2 + 32 * 128 / 2 + 32 * 4);
        cr_expect_eq(row->operations, 2 * row->shape.m * 32 * 128);
    }
    EXPECT_TEXT(result.out, "2 shapes   contest   stream    geomean");
    EXPECT_TEXT(result.out, "TFLOP/s");
}

Test(sweep_commands, a_skipped_row_has_its_reason_and_is_no_failure) {
    shell_result result = shell_run("fp4lab bench" PROCESS "--config fault=%d", DECLINES);
    cr_expect_eq(result.status, 0);
    EXPECT_TEXT(result.out, "(not today)");
    EXPECT_TEXT(result.out, "1 skipped");
}

Test(sweep_commands, a_shape_too_large_for_memory_costs_its_row) {
    shell_result result = shell_run("fp4lab check" AUTO "--shape 1048576x1048576x1048576,1x16x64 "
                                    "--data contest");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "out of memory");
    EXPECT_TEXT(result.out, "1 exact, 1 FAIL");
}

Test(sweep_commands, what_a_kernel_prints_stays_out_of_the_table) {
    shell_result result =
        shell_run("fp4lab check" PROCESS "--data wide --config fault=%d", CHATTER);
    cr_expect_null(strstr(result.out, "chatter"));
    EXPECT_TEXT(result.err, "chatter");
}

Test(sweep_commands, an_interrupt_keeps_the_rows_so_far) {
    shell_result result =
        shell_run("fp4lab check" PROCESS "--data wide --config fault=0,%d --csv rows.csv >table & "
                  "until grep -q exact table; do sleep 0.02; done; kill -TERM $!; wait $!",
                  HANG);
    cr_expect_eq(result.status, 128 + 15);
    cr_expect_eq(shell_rows("rows.csv")->count, 1);
    EXPECT_TEXT(shell_read("table"), "1 of 2 rows");
}

Test(sweep_commands, rows_reach_the_file_while_the_sweep_runs) {
    shell_run("fp4lab check" PROCESS "--data wide --config fault=0,%d --csv rows.csv & "
              "for i in $(seq 1000); do test -f rows.csv || sleep 0.02; done; kill -KILL $!",
              HANG);
    cr_expect_eq(shell_rows("rows.csv")->count, 1);
}

Test(sweep_commands, a_refused_command_leaves_an_older_results_file) {
    shell_write("rows.csv", "precious");
    cr_expect_eq(shell_run("fp4lab check --variant nope --csv rows.csv").status, 2);
    cr_expect_str_eq(shell_read("rows.csv"), "precious");
}

Test(sweep_commands, in_process_a_device_fault_ends_the_sweep_and_keeps_its_rows) {
    shell_result result = shell_run(
        "fp4lab check" PROCESS "--in-process --data wide --config fault=0,%d,%d --csv rows.csv",
        DEVICE_FAULT, CHATTER);
    cr_expect_eq(result.status, 2);
    EXPECT_TEXT(result.err, "left the device unusable: an illegal address");
    cr_expect_eq(shell_rows("rows.csv")->count, 2);
}

Test(sweep_commands, in_process_a_crash_leaves_the_rows_before_it) {
    shell_run("ulimit -c 0; fp4lab check" PROCESS "--in-process --data wide --config fault=0,%d,%d "
              "--csv rows.csv",
              DECLINES, CRASH);
    cr_expect_eq(shell_rows("rows.csv")->count, 2);
}

Test(sweep_commands, run_saves_operands_whose_exact_product_is_the_saved_output) {
    cr_assert_eq(shell_run("fp4lab run" AUTO "--shape 3x16x64 -o case && test -f case/a.npy && "
                           "fp4lab run --variant nvfp4-dual/cpu/auto --shape 3x32x128 --data "
                           "outliers -o case && test ! -f case/a.npy")
                     .status,
                 0);
    static const char *const names[] = {"case/a", "case/b", "case/b2"};
    fp4_pool pool = {0};
    fp4_tensor operands[3];
    fp4_array saved;
    uint16_t exact[3 * 32];
    for (int i = 0; i < 3; i++)
        cr_assert_eq(fp4_tensor_load(&pool, shell_path(names[i]), NULL, &operands[i], NULL),
                     FP4_OK);
    fp4_product product = {
        operands[0].matrix, {operands[1].matrix, operands[2].matrix}, 1, FP4_F16};
    cr_assert_eq(fp4_gemm(&product, exact, 1, NULL), FP4_OK);
    cr_assert_eq(fp4_npy_read(&pool, shell_path("case/c.npy"), &saved, NULL), FP4_OK);
    cr_expect(saved.element == FP4_ELEMENT_F16 && fp4_array_count(&saved) == FP4_COUNT(exact));
    cr_expect_arr_eq(saved.values, exact, sizeof exact);
    fp4_pool_free(&pool);
}

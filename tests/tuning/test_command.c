/* `tune` and `auto` as a user meets them, on the CPU. */
#include "tests/plugins/faults.h"
#include "tests/support/shell.h"

TestSuite(tune, .init = shell_open, .fini = shell_close);

#define TUNE "fp4lab tune --seconds 0.01 --variant mxfp4-mm/cpu/02_tiles "
#define AUTO "fp4lab check --variant mxfp4-mm/cpu/auto --data contest --shape 2x16x64 "

Test(tune, auto_takes_the_winner_from_the_table_that_an_option_or_the_environment_names) {
    shell_result result = shell_run(TUNE "--shape 2x16x64 --csv tried.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "wrote tuning.csv");
    cr_expect_geq(shell_rows("tried.csv")->count, 10, "five timings and five checks");
    EXPECT_TEXT(shell_run(AUTO).out, "by rule");
    EXPECT_TEXT(shell_run(AUTO "--tuning tuning.csv").out, "02_tiles, by your table");
    EXPECT_TEXT(shell_run("FP4LAB_TUNING=tuning.csv " AUTO).out, "02_tiles, by your table");
    EXPECT_TEXT(shell_run("FP4LAB_TUNING=gone " AUTO "--tuning tuning.csv").out, "by your table");
}

Test(tune, it_replaces_its_own_entry_and_keeps_the_others) {
    const char *other = "1,\"Other, Card\",mxfp4-mm/hopper/99_later,2,16,64,1,a=1 b=2,fast,\n";
    shell_result result = shell_run(
        "fp4lab tune --seconds 0.01 --variant mxfp4-mm/cpu/01_plain --shape 2x16x64 -o t.csv && "
        "printf '%s' >>t.csv && FP4LAB_TUNING=t.csv " TUNE "--shape 2x16x64,3x16x64",
        other);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const char *table = shell_read("t.csv");
    cr_expect_null(strstr(table, "01_plain"));
    EXPECT_TEXT(table, "02_tiles,2,16,64,1,");
    EXPECT_TEXT(table, "02_tiles,3,16,64,1,");
    EXPECT_TEXT(table, other);
}

Test(tune, a_folder_gets_a_file_for_the_device_that_report_leaves_alone) {
    shell_result result = shell_run(TUNE "--shape 2x16x64 -o results/tuning/ >log && " AUTO
                                         "--tuning results/tuning/*.csv --csv results/cpu.csv && "
                                         "fp4lab diff results results");
    cr_expect_eq(result.status, 0, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "by your table");
}

Test(tune, a_trial_that_takes_the_worker_down_costs_only_itself) {
    shell_result result =
        shell_run("fp4lab tune --plugin $PLUGINS/process.so --variant '*/process' "
                  "--shape 1x16x64 --timeout 1 --config fault=%d,%d,%d,0 --csv tried.csv",
                  CRASH, DEVICE_FAULT, HANG);
    cr_expect_eq(result.status, 1, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "fault=0  (the worst of");
    EXPECT_TEXT(result.out, "auto cannot pick a plugin");
    const fp4_rows *rows = shell_rows("tried.csv");
    int failures = 0;
    for (int i = 0; i < rows->count; i++)
        failures += rows->items[i].verdict == FP4_FAIL;
    cr_expect_eq(failures, 3, "%s", result.out);
    cr_expect_neq(shell_run("test -e tuning.csv").status, 0);
}

Test(tune, there_is_no_winner_if_every_trial_fails) {
    shell_result result =
        shell_run("fp4lab tune --plugin $PLUGINS/process.so --variant '*/process' "
                  "--shape 1x16x64 --config fault=%d,%d,%d",
                  CRASH, EXIT, LAUNCH_ERROR);
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "no winner");
}

Test(tune, bad_usage_and_bad_tables_are_refused_before_any_work) {
    shell_write("notes.txt", "my notes\n");
    static const char *const cases[][2] = {
        {TUNE "-o notes.txt", "notes.txt: not a tuning table"},
        {TUNE "-o missing/t.csv", "missing/t.csv"},
        {TUNE "-o a.csv --tuning b.csv", "give it once"},
        {TUNE "-o a.csv --csv a.csv", "the same file"},
        {TUNE "--data all", "one kind"},
        {"fp4lab tune --seconds 0", "--seconds"},
        {AUTO "--tuning notes.txt", "notes.txt: not a tuning table"},
        {"FP4LAB_TUNING=gone.csv " AUTO, "gone.csv: No such file"}};
    for (int i = 0; i < FP4_COUNT(cases); i++)
        shell_expect_refusal(cases[i][0], cases[i][1]);
    shell_expect_refusal("fp4lab tune --variant '*/auto'", "nothing to tune");
    cr_expect_str_eq(shell_read("notes.txt"), "my notes\n");
}

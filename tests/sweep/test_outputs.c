/* What a sweep writes loses no other file, and a sweep that ran nothing is no success. */
#include "tests/plugins/faults.h"
#include "tests/support/shell.h"

TestSuite(sweep_outputs, .init = shell_open, .fini = shell_close);

#define AUTO " --variant mxfp4-mm/cpu/auto "
#define ONE_ROW AUTO "--shape 1x16x64 --data wide "
#define PROCESS " --plugin $PLUGINS/process.so --variant '*/process' --shape 1x16x64 --data wide "
#define TUNE "fp4lab tune --seconds 0.01 --variant mxfp4-mm/cpu/01_plain "

Test(sweep_outputs, no_output_replaces_an_input_or_a_tensor_file) {
    static const char *const cases[][2] = {
        {"fp4lab check" AUTO "--b case/b --csv case/b.data.npy", "is a .npy file"},
        {"fp4lab check" ONE_ROW "--csv link.csv", "is a .npy file"},
        {"fp4lab check" AUTO "--b m.safetensors:w --csv m.safetensors", "is a safetensors file"},
        {"fp4lab check" AUTO "--b model:w --csv model/config.json", "is the input"},
        {"fp4lab bench" AUTO "--suite edges,s.txt --csv ./s.txt", "is the input s.txt"},
        {"fp4lab check --plugin p.so --csv p.so", "is the input p.so"},
        {"fp4lab quantizers --target cpu --check-only --csv case/c.npy", "is a .npy file"},
        {TUNE "--suite s.txt -o s.txt", "is the input s.txt"},
        {TUNE "--shape 1x16x64 -o case/c.npy", "is a .npy file"},
        {TUNE "--shape 1x16x64 -o t.csv --csv ./t.csv", "are the same file"},
        {TUNE "--shape 1x16x64 -o case --csv case/device.csv", "in their folder"}};
    shell_write("s.txt", "mxfp4-mm 1x16x64\n");
    shell_result made = shell_run(
        "fp4lab run" ONE_ROW "-o case && ln -s case/a.npy link.csv && cp $PLUGINS/process.so p.so "
        "&& printf '\\2\\0\\0\\0\\0\\0\\0\\0{}' >m.safetensors && mkdir model && "
        "echo {} >model/config.json && cksum case/* model/* s.txt p.so m.safetensors >sums");
    cr_assert_eq(made.status, 0, "%s", made.err);
    for (int i = 0; i < FP4_COUNT(cases); i++)
        shell_expect_refusal(cases[i][0], cases[i][1]);
    cr_expect_str_eq(shell_run("cksum case/* model/* s.txt p.so m.safetensors").out,
                     shell_read("sums"));
}

Test(sweep_outputs, a_saved_case_replaces_only_a_saved_case_that_is_not_being_read) {
    shell_write("b2.data.npy", "precious");
    shell_expect_refusal("fp4lab run" ONE_ROW "-o . >/dev/null", "b2.data.npy is no part of");
    cr_expect_str_eq(shell_read("b2.data.npy"), "precious");

    static const char *const wrong = "fp4lab check --plugin $PLUGINS/arithmetic-mxfp4-mm.so "
                                     "--variant '*/arith*' --config fault=3 --save-failures f";
    shell_run("fp4lab run" ONE_ROW "-o case; %s --b case/b", wrong);
    shell_result again = shell_run("%s --b \"$(echo f/*)/b\"", wrong);
    cr_expect_eq(again.status, 2);
    EXPECT_TEXT(again.err, "is the input");
}

Test(sweep_outputs, a_second_sweep_into_one_file_is_refused) {
    shell_result result =
        shell_run("fp4lab check" PROCESS "--config fault=0,%d --csv rows.csv >table & "
                  "until grep -q exact table; do sleep 0.02; done; "
                  "fp4lab check" ONE_ROW "--csv ./rows.csv; echo $?; kill -KILL $!; wait",
                  HANG);
    cr_expect_str_eq(result.out, "2\n");
    EXPECT_TEXT(result.err, "another fp4lab is writing it");
    cr_expect_eq(shell_run("fp4lab check" ONE_ROW "--csv rows.csv").status, 0, "its lock is gone");
}

Test(sweep_outputs, searches_into_one_table_keep_each_others_winners) {
    shell_result result =
        shell_run("for m in 1 2 3 4; do " TUNE "--shape ${m}x16x64 -o t.csv >log$m"
                  " & done; wait; grep -c 01_plain t.csv");
    cr_expect_str_eq(result.out, "4\n");
}

Test(sweep_outputs, a_stub_keeps_the_old_file_beside_it_and_says_so) {
    shell_run("fp4lab check" AUTO "--shape 1x16x64 --csv rows.csv");
    shell_result result =
        shell_run("fp4lab check" PROCESS "--config fault=%d --csv rows.csv", DECLINES);
    EXPECT_TEXT(result.err,
                "measured nothing, so what rows.csv held before is kept as rows.csv.old\n");
    result = shell_run("fp4lab check" PROCESS "--config fault=0,%d --csv rows.csv >table & "
                       "until grep -q exact table; do sleep 0.02; done; kill -PIPE $!; wait",
                       HANG);
    EXPECT_TEXT(result.err,
                "did not finish, so what rows.csv held before is kept as rows.csv.old2");
    cr_expect_eq(shell_rows("rows.csv.old")->count, 5);

    result = shell_run("rm rows.csv.old*; fp4lab check" ONE_ROW
                       "--csv rows.csv >table; ls -A | grep rows");
    cr_expect_str_eq(result.out, "rows.csv\n");
    cr_expect_str_empty(result.err);
}

Test(sweep_outputs, a_named_variant_that_ran_nothing_is_a_warning_or_under_strict_a_failure) {
    static const char *const commands[] = {"check", "bench"};
    for (int i = 0; i < FP4_COUNT(commands); i++) {
        shell_result result =
            shell_run("fp4lab %s" PROCESS AUTO "--config fault=%d", commands[i], DECLINES);
        cr_expect_eq(result.status, 0);
        EXPECT_TEXT(result.err, "warning: */process ran nothing: not today");
        result =
            shell_run("fp4lab %s" PROCESS AUTO "--config fault=%d --strict", commands[i], DECLINES);
        cr_expect_eq(result.status, 1);
        cr_expect_null(strstr(result.err, "auto"));
        result =
            shell_run("fp4lab %s" PROCESS "--config fault=0,%d --strict", commands[i], DECLINES);
        cr_expect(result.status == 0 && !*result.err, "%s", result.err);
    }
    shell_result result =
        shell_run("fp4lab check --variant 'nvfp4-gemm/cpu/auto,mxfp4-w4a16/cpu/auto' "
                  "--shape 1x16x32 --strict");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.err, "nvfp4-gemm/cpu/auto ran nothing: it takes none of these shapes");
}

Test(sweep_outputs, a_standard_output_that_is_closed_or_full_is_named) {
    shell_write("rows.csv", "precious");
    shell_expect_refusal("fp4lab check" ONE_ROW "--csv rows.csv >&-", "standard output is closed");
    cr_expect_str_eq(shell_read("rows.csv"), "precious");
    shell_expect_refusal("fp4lab bench" ONE_ROW ">/dev/full", "No space left");
}

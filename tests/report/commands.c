/* report, docs, plot and diff, from a shell. */
#include <stdio.h>

#include "experiments/results/stamp.h"
#include "tests/report/fixture.h"

static void save(const char *name) {
    cr_assert_eq(fp4_rows_write(shell_path(name), &fixture_rows, NULL), FP4_OK);
}

static void open_with_ladder(void) {
    shell_open();
    fixture_add_ladder();
    save("old.csv");
}

TestSuite(report_commands, .init = open_with_ladder, .fini = fixture_close);

Test(report_commands, the_version_names_the_commit) {
    shell_result result = shell_run("fp4lab --version");
    cr_expect_eq(result.status, 0);
    EXPECT_TEXT(result.out, fp4_build_version());
    EXPECT_TEXT(result.out, fp4_build_commit());
}

Test(report_commands, what_bench_writes_reaches_the_report) {
    shell_result result = shell_run("mkdir results && fp4lab bench --variant mxfp4-mm/cpu/auto "
                                    "--shape 3x48x192 --csv results/a.csv && fp4lab report -o a/b");
    cr_assert_eq(result.status, 0, "%s", result.err);
    EXPECT_TEXT(shell_read("a/b/report.md"), "| 3×48×192 | **");
    EXPECT_TEXT(shell_read("a/b/report.md"), shell_rows("results/a.csv")->items[0].idea);
}

Test(report_commands, a_row_says_which_step_its_variant_builds_on) {
    shell_run(
        "fp4lab check --variant 'mxfp4-mm/cpu/02*' --shape 1x16x64 --data contest --csv a.csv");
    cr_expect_str_eq(shell_rows("a.csv")->items[0].builds_on, "01_plain");
}

Test(report_commands, local_rows_stand_beside_those_of_the_same_device) {
    EXPECT_TEXT(shell_run("fp4lab report old.csv old.csv -o out").out, "8 rows were replaced");
    EXPECT_TEXT(shell_run("fp4lab report old.csv --local old.csv -o out").out, ": 16 rows");
    EXPECT_TEXT(shell_read("out/report.md"), "\n## Test Card\n");
    EXPECT_TEXT(shell_read("out/report.md"), "\n## Test Card (this machine)\n");
}

Test(report_commands, a_missing_gnuplot_is_one_line_and_no_failure) {
    shell_result result = shell_run("PATH=${PATH%%%%:*} fp4lab report old.csv -o out");
    cr_expect_eq(result.status, 0);
    EXPECT_TEXT(result.out, "gnuplot is not installed");
}

Test(report_commands, diff_exits_with_1_only_on_a_regression) {
    fixture_rows.items[2].median_us *= 1.5;
    save("new.csv");
    shell_result result = shell_run("fp4lab diff old.csv new.csv");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "slower      8.00     12.0   +50.0%   1.4%  mxfp4-mm/hopper/auto "
                            "16x2112x7168 contest stream\n");
    EXPECT_TEXT(result.out, "8 rows: 7 same, 1 slower\n");
    cr_expect_eq(shell_run("fp4lab diff new.csv old.csv").status, 0);
    cr_expect_eq(shell_run("fp4lab diff old.csv new.csv --threshold 60").status, 0);
}

Test(report_commands, diff_warns_of_rows_that_no_longer_run_and_strict_fails) {
    fixture_rows.items[0].verdict = FP4_SKIPPED;
    fixture_rows.count--;
    save("new.csv");
    shell_result result = shell_run("fp4lab diff old.csv new.csv");
    cr_expect_eq(result.status, 0);
    EXPECT_TEXT(result.err, "warning: 2 of the rows that passed are now skipped or missing");
    cr_expect_eq(shell_run("fp4lab diff old.csv new.csv --strict").status, 1);
    cr_expect_eq(shell_run("fp4lab diff new.csv old.csv --strict").status, 0);
}

Test(report_commands, no_output_replaces_an_input) {
    shell_run("cp old.csv p.dat; mkdir out; ln old.csv out/report.md; ln -s old.csv l.svg; printf "
              "GGUF >g.svg");
    shell_write("a.md", "<!-- fp4lab: figure=ladder problem=mxfp4-mm target=hopper file=l.svg "
                        "-->\n<!-- fp4lab: end -->\n");
    shell_expect_refusal("fp4lab plot p.dat --x m --series step -o p.svg",
                         "p.dat: it is the input");
    shell_expect_refusal("fp4lab plot . --x m --series step -o l.svg", "l.svg: it is an input");
    shell_expect_refusal("fp4lab plot p.dat --x m --series step -o g.svg", "it is a GGUF file");
    shell_expect_refusal("fp4lab report old.csv -o out", "report.md: it is the input old.csv");
    shell_expect_refusal("fp4lab docs --results old.csv a.md", "l.svg: it is the input old.csv");
    cr_expect_eq(shell_rows("old.csv")->count, 8);
    cr_expect_eq(shell_rows("p.dat")->count, 8);
}

Test(report_commands, docs_check_exits_with_1_until_the_page_is_refreshed) {
    shell_write("a.md", "<!-- fp4lab: table=machine target=hopper -->\n<!-- fp4lab: end -->\n");
    shell_result result = shell_run("fp4lab docs --results old.csv --check a.md");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "a.md: line 1: ");
    cr_expect_eq(shell_run("fp4lab docs --results old.csv a.md").status, 0);
    cr_expect_eq(shell_run("fp4lab docs --results old.csv --check a.md").status, 0);
}

Test(report_commands, bad_usage_and_input_exit_with_2_and_one_line) {
    cr_assert_eq(shell_run("head -1 old.csv >none.csv && echo junk >junk.csv && "
                           "sed s/stream/single/ old.csv >single.csv")
                     .status,
                 0);
    static const char *const cases[][2] = {
        {"fp4lab report old.csv", "needs -o"},
        {"fp4lab report -o out", "results: No such file"},
        {"fp4lab report old.csv junk.csv -o out", "junk.csv: not a results file"},
        {"fp4lab report none.csv -o out", "none.csv: no rows"},
        {"fp4lab report old.csv -o old.csv", "old.csv"},
        {"fp4lab diff old.csv", "needs OLD.csv and NEW.csv"},
        {"fp4lab diff old.csv single.csv", "no measurement in common"},
        {"fp4lab plot old.csv -o a.svg", "--x COLUMN"},
        {"fp4lab plot old.csv --x m -o a.svg", "rows with variant"},
        {"fp4lab plot old.csv --x m --x-scale odd -o a.svg", "linear or log"},
        {"fp4lab plot old.csv --x m --size 900x600 -o a.svg", "2 to 20 inches"},
        {"fp4lab docs", "at least one"},
        {"fp4lab docs gone.md", "gone.md: No such file"}};
    for (int i = 0; i < FP4_COUNT(cases); i++)
        shell_expect_refusal(cases[i][0], cases[i][1]);
    cr_expect_neq(shell_run("ls out a.*").status, 0);
}

/* The commands serve a problem that they have never heard of. */
#include "tests/support/shell.h"

TestSuite(toy, .init = shell_open, .fini = shell_close);

#define TOY "$PLUGINS/../toy "

static const char *succeed(const char *command) {
    shell_result result = shell_run("%s", command);
    cr_assert_eq(result.status, 0, "%s\n%s%s", command, result.out, result.err);
    return result.out;
}

Test(toy, list_shows_its_options_and_the_place_of_each_step) {
    const char *out = succeed(TOY "list");
    EXPECT_TEXT(out, "operation=add,multiply  what the coefficients do (default: add)");
    EXPECT_TEXT(out, "spread=1..100");
    EXPECT_TEXT(out, "builds on 01_plain; for M up to 32; kernel in toy.h: toy_compute");
}

Test(toy, check_gives_a_row_for_each_combination_of_options_and_auto_passes_them_on) {
    succeed(TOY "check --variant toy/cpu/auto --shape 3x16x6 --data wide --csv rows.csv "
                "--option operation=add,Multiply --option spread=2,9");
    static const char *const expected[][2] = {{"operation=add spread=2", "02_sums, by rule"},
                                              {"operation=add spread=9", "02_sums, by rule"},
                                              {"operation=multiply spread=2", "01_plain, by rule"},
                                              {"operation=multiply spread=9", "01_plain, by rule"}};
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, FP4_COUNT(expected));
    for (int i = 0; i < FP4_COUNT(expected); i++) {
        cr_expect_str_eq(rows->items[i].options, expected[i][0]);
        cr_expect_str_eq(rows->items[i].note, expected[i][1]);
        cr_expect(rows->items[i].verdict == FP4_EXACT && rows->items[i].bytes == 36 + 64);
    }
    EXPECT_TEXT(shell_read("rows.csv"), "\n2,toy,");
}

Test(toy, check_guards_the_extra_buffer_and_catches_an_ignored_option) {
    shell_result result = shell_run(TOY "check --variant '*/faulty' --shape 3x16x6 --data wide "
                                        "--option operation=multiply --config fault=1,2,3");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "some outputs differ");
    EXPECT_TEXT(result.out, "--option 'operation=multiply spread=4' --config fault=1");
    EXPECT_TEXT(result.out, "byte 64 of coefficients");
    EXPECT_TEXT(result.out, "wrote over the options");
}

Test(toy, a_bad_option_is_refused) {
    shell_expect_refusal(TOY "check --option operation=divide", "takes add,multiply, not 'divide'");
    shell_expect_refusal(TOY "check --option spread=101", "takes 1..100, not '101'");
    shell_expect_refusal(TOY "check --option spread=1,", "not ''");
    shell_expect_refusal(TOY "check --option spread", "is not NAME=V1,V2");
    shell_expect_refusal(TOY "check --option top=2", "no selected problem has an option 'top'");
    shell_expect_refusal(TOY "check --shape 'toy 1x16x3'", "K is 3");
}

Test(toy, bench_and_report_keep_the_options_apart) {
    succeed(TOY "bench --variant 'toy/*/01*' --shape 64x2048x2048 --seconds 0.001 --csv rows.csv "
                "--option operation=add,multiply");
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 2);
    cr_expect(rows->items[1].median_us > 0 && rows->items[1].floor_us > 0);
    succeed("PATH= " TOY "report rows.csv -o report"); /* without gnuplot */
    const char *page = succeed("cat report/*.html");
    EXPECT_TEXT(page, "stream protocol, operation=add spread=4");
    EXPECT_TEXT(page, "stream protocol, operation=multiply spread=4");
}

Test(toy, a_tuned_entry_is_for_its_options_but_for_any_data) {
    succeed(TOY "tune --variant 'toy/*/01*' --shape 1x16x131072 --seconds 0.01 -o table.csv "
                "--option 'operation=multiply spread=7'");
    EXPECT_TEXT(shell_read("table.csv"), "\n2,");
    succeed(TOY "check --variant toy/cpu/auto --shape 1x16x131072 --data wide --tuning table.csv "
                "--option operation=add,multiply --csv rows.csv");
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 2);
    cr_expect_str_eq(rows->items[0].note, "02_sums, by rule");
    cr_expect_str_eq(rows->items[1].note, "01_plain, by your table");
}

Test(toy, run_saves_each_buffer_and_removes_another_problems) {
    succeed("fp4lab run --variant nvfp4-gemm/cpu/auto --shape 3x16x64 --data outliers -o case && "
            "test -f case/b.global.npy && touch case/mine.npy && " TOY
            "run --variant toy/cpu/auto --shape 3x16x6 -o case");
    cr_expect_str_eq(succeed("LC_ALL=C ls case"), "a.npy\nc.npy\ncoefficients.npy\nmine.npy\n");
    EXPECT_TEXT(succeed("head -c 128 case/coefficients.npy | tr -d '\\0'"), "(16,)");
}

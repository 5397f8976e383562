/* The generated regions of a page, and through them the numbers in each table. */
#include "experiments/report/regions.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/report/fixture.h"

TestSuite(regions, .init = shell_open, .fini = fixture_close);

#define WHAT " problem=mxfp4-mm target=hopper"
#define END "<!-- fp4lab: end -->\n"

static fp4_refresh_outcome outcome;

static fp4_status refresh(int only_check) {
    return fp4_regions_refresh(shell_path("page.md"), fixture_merge(), NULL, only_check, &outcome,
                               &fixture_error);
}

static fp4_status refresh_marker(const char *words) {
    char text[512];
    (void)snprintf(text, sizeof text, "Before.\n<!-- fp4lab: %s -->\nold\n" END "After.", words);
    shell_write("page.md", text);
    return refresh(0);
}

static const char *region(const char *words) {
    cr_assert_eq(refresh_marker(words), FP4_OK, "%s", fixture_error.text);
    return shell_read("page.md");
}

static void configure(fp4_row *row, const char *config, int is_asked) {
    SET_TEXT(row->config, config);
    SET_TEXT(row->asked, is_asked ? config : "");
}

Test(regions, the_headline_has_auto_peers_and_floor_in_the_suites_order) {
    fixture_add_ladder();
    fixture_add("auto", (fp4_shape){1, 8192, 8192, 1}, 99);
    SET_TEXT(fixture_add("auto", fixture_shapes[0], 77)->protocol, "single");
    const char *page = region("table=headline" WHAT);
    EXPECT_TEXT(page, "| 4×2880×512 | **2.00** | 4.00 | 1.00 | 5.90 | exact |\n"
                      "| 16×2112×7168 | **8.00** | 9.00 | 1.00 | 60.6 | exact |\n"
                      "| geomean | **4.00** | 6.00 | 1.00 |");
    EXPECT_TEXT(page, "on Test Card, at commit abc123");
    EXPECT_TEXT(page, "Before.\n<!--");
    EXPECT_TEXT(page, END "After.");
    EXPECT_LACKS(page, "old\n");
}

Test(regions, without_auto_the_headline_has_each_shapes_fastest_variant) {
    fixture_add("01_a", fixture_shapes[0], 2);
    fixture_add("01_a", fixture_shapes[1], 50);
    fixture_add("02_b", fixture_shapes[0], 3);
    fixture_add("02_b", fixture_shapes[1], 18);
    EXPECT_TEXT(region("table=headline" WHAT), "| geomean | **6.00** |");
}

Test(regions, the_ladder_has_each_steps_gain) {
    fixture_add_ladder();
    EXPECT_TEXT(
        region("table=ladder" WHAT),
        "| 01_slow | idea of 01_slow | exact | 10.0 | 40.0 | 20.0 | – |\n"
        "| 02_fast | idea of 02_fast | exact | 4.00 | 16.0 | 8.00 | 2.50× over 01 |\n| auto |");
    EXPECT_TEXT(region("table=summary" WHAT), "| exact | **4.00** | – | 1.50× | 25% |");
}

Test(regions, the_figures_of_the_steps_show_gains_and_the_best_time_so_far) {
    fixture_add_ladder();
    for (int s = 0; s < 2; s++)
        fixture_add("03_long", fixture_shapes[s], 5);
    region("figure=tree file=t.svg" WHAT);
    region("figure=ladder file=l.svg" WHAT);
    if (outcome.lacks_gnuplot)
        cr_skip_test("gnuplot is not installed");
    EXPECT_TEXT(shell_read("t.svg"), "1.60×");
    EXPECT_TEXT(shell_read("l.svg"), "4.47 – new best on 1 of 2 shapes"); /* of 4 and 5 */
}

Test(regions, a_gain_is_over_the_step_built_on_and_in_the_steps_regime) {
    fixture_add_ladder();
    for (int s = 0; s < 2; s++) {
        fp4_row *row = fixture_add("03_long", fixture_shapes[s], 5);
        SET_TEXT(row->builds_on, "01_slow");
        row->regime = FP4_LONG_K;
    }
    EXPECT_TEXT(region("table=ladder" WHAT), "| 8.00× over 01, K &gt; 1024 |");
}

static void add_layer(const char *problem, const char *step, const char *options, double time) {
    fp4_row *row = fixture_add(step, (fp4_shape){4, 64, 64, strstr(problem, "moe") ? 8 : 1}, time);
    SET_TEXT(row->problem, problem);
    SET_TEXT(row->options, options);
    (void)snprintf(row->variant, sizeof row->variant, "%s/hopper/%s", problem, step);
}

Test(regions, invariance_parts_the_tables_only_where_it_is_not_the_default) {
    static const char *const problems[] = {"mxfp4-moe", "mxfp4-w4a16"};
    for (int i = 0; i < 2; i++) {
        add_layer(problems[i], "auto", "invariant=1", 2);
        add_layer(problems[i], "peer_one", "invariant=0", 3);
        add_layer(problems[i], "peer_one", "invariant=1", 5);
    }
    EXPECT_TEXT(region("table=headline target=hopper m=4 problem=mxfp4-moe"),
                "| **2.00** | 3.00† |");
    EXPECT_TEXT(region("table=headline target=hopper m=4 problem=mxfp4-w4a16 options=invariant=1"),
                "| **2.00** | 5.00 |");
}

Test(regions, every_mean_covers_the_same_shapes) {
    fixture_add_ladder();
    fixture_add("03_some", fixture_shapes[0], NAN)->verdict = FP4_SKIPPED;
    fixture_add("03_some", fixture_shapes[1], 4);
    EXPECT_TEXT(region("table=ladder" WHAT), "| skipped | **4.00** | – | 4.00× over 02 |");
    fixture_add("peer_some", fixture_shapes[1], 7);
    const char *page = region("table=headline" WHAT);
    EXPECT_TEXT(page, "| geomean | 8.00 | 9.00 | **7.00** | 1.00 |");
    EXPECT_TEXT(page, "Every mean leaves out 4×2880×512,");
}

Test(regions, a_less_accurate_peer_competes_but_a_wrong_one_does_not) {
    fixture_add_ladder();
    for (int i = 0; i < 4; i++) {
        fp4_row *row = fixture_add(i < 2 ? "peer_rough" : "peer_wrong", fixture_shapes[i % 2], 3);
        row->verdict = FP4_FAIL;
        row->error = i < 2 ? 1.9 : 400;
        row->repeatable = FP4_NOT_REPEATABLE;
    }
    const char *page = region("table=headline" WHAT);
    EXPECT_TEXT(page, "| 16×2112×7168 | 8.00 | 9.00 | **3.00‡** | FAIL (3.00) |");
    EXPECT_TEXT(page, "| geomean | 4.00 | 6.00 | **3.00‡** | – |");
    EXPECT_TEXT(page, "peer_rough‡: idea of peer_rough; up to 1.90× the error of correct rounding, "
                      "not repeatable.");
    EXPECT_TEXT(region("table=result" WHAT), "peer_rough‡ is 1.33× as fast as the next best, auto");
}

Test(regions, a_failing_peer_whose_error_was_not_recorded_says_so) {
    fixture_add_ladder();
    for (int s = 0; s < 2; s++)
        fixture_add("peer_rough", fixture_shapes[s], 3)->verdict = FP4_FAIL;
    const char *page = region("table=headline" WHAT);
    EXPECT_TEXT(page, "| geomean | 4.00 | 6.00 | **3.00‡** |");
    EXPECT_TEXT(page, "peer_rough‡: idea of peer_rough; less accurate, error not recorded.");
}

Test(regions, layers_are_lines_and_tokens_are_columns) {
    for (int i = 0; i < 6; i++) {
        fp4_shape shape = {1 << i % 3 * 2, 64 << i / 3, 128, 1};
        fixture_add("auto", shape, 1 + i);
        SET_TEXT(fixture_add("auto", shape, 2 + i)->protocol, "chained");
        SET_TEXT(fixture_add("peer_blas", shape, 6.5)->protocol, "chained");
    }
    EXPECT_TEXT(region("table=tokens protocol=chained beside=stream m=1,16 nk=128x128" WHAT),
                "| M = 1 | 16 |\n|---|---|--:|--:|\n"
                "| 128×128 | auto | **5.00** | 7.00 |\n"
                "|  | auto, stream | 4.00 | 6.00 |\n"
                "|  | peer_blas | 6.50 | **6.50** |\n"
                "|  | floor | 1.00 | 1.00 |\n\n");
    cr_assert_eq(fp4_rows_write(shell_path("own.csv"), &fixture_rows, NULL), FP4_OK);
    fixture_rows.count = 0;
    region("figure=tokens csv=own.csv protocol=chained beside=stream file=t.svg" WHAT);
    if (outcome.lacks_gnuplot)
        cr_skip_test("gnuplot is not installed");
    EXPECT_TEXT(shell_read("t.svg"), "auto beats every peer on 5 of 6 shapes");
}

Test(regions, a_wrong_result_shows_no_time) {
    fixture_add("01_a", fixture_shapes[0], 3);
    fixture_add("01_a", fixture_shapes[1], 0.123)->verdict = FP4_FAIL;
    EXPECT_TEXT(region("table=ladder" WHAT), "| FAIL | **3.00** | FAIL | **3.00** |");
    EXPECT_TEXT(region("table=verdicts target=hopper"), "| FAIL (1 of 2) |");
}

Test(regions, a_submission_that_fails_shows_its_time_but_has_no_mean) {
    fixture_add("mine", fixture_shapes[0], 3)->verdict = FP4_FAIL;
    EXPECT_TEXT(region("table=ladder" WHAT), "| FAIL | FAIL (3.00) | – |");
}

Test(regions, the_default_configuration_is_shown_or_else_the_fastest_marked) {
    configure(fixture_add("01_a", fixture_shapes[0], 1.5), "x=1", 1);
    configure(fixture_add("01_a", fixture_shapes[0], 3), "x=2", 0);
    configure(fixture_add("02_b", fixture_shapes[0], 7), "x=1", 1);
    configure(fixture_add("02_b", fixture_shapes[0], 5), "x=2", 1);
    EXPECT_TEXT(region("table=times" WHAT),
                "| 01_a | **3.00** | **3.00** |\n| 02_b | 5.00† | 5.00† |");
    EXPECT_TEXT(region("table=times pick=best" WHAT), "| 01_a | **1.50†** |");
    EXPECT_TEXT(
        region("table=configs variant=01*" WHAT),
        "| default | exact | 3.00 | 3.00 | 1.00× |\n| x=1 | exact | **1.50** | **1.50** | 2.00× |");
}

Test(regions, checking_finds_a_stale_table_and_changes_nothing) {
    fixture_add_ladder();
    const char *page = region("table=ladder" WHAT);
    cr_expect(refresh(1) == FP4_OK && outcome.regions == 1 && outcome.stale == 0);
    fixture_rows.items[0].median_us *= 2;
    cr_expect(refresh(1) == FP4_OK && outcome.stale == 1 && outcome.stale_line == 2);
    cr_expect_str_eq(shell_read("page.md"), page);
}

Test(regions, checking_finds_a_stale_picture_without_gnuplot) {
    fixture_add_ladder();
    EXPECT_TEXT(region("figure=ladder file=l.svg" WHAT), "on Test Card: the ladder](l.svg)");
    if (outcome.lacks_gnuplot)
        cr_skip_test("gnuplot is not installed");
    EXPECT_TEXT(shell_read("l.svg"), "02_fast");
    setenv("PATH", "/nonexistent", 1);
    cr_expect(refresh(1) == FP4_OK && outcome.stale == 0);
    fixture_rows.items[0].median_us *= 2;
    cr_expect(refresh(1) == FP4_OK && outcome.stale == 1);
}

Test(regions, a_marker_in_a_code_block_is_only_an_example) {
    shell_write("page.md", "```\n<!-- fp4lab: table=nonsense\n```\n");
    cr_expect(refresh(0) == FP4_OK && outcome.regions == 0);
}

Test(regions, a_bad_marker_is_named_and_the_page_is_kept) {
    fixture_add_ladder();
    SET_TEXT(fixture_add("auto", fixture_shapes[0], 1)->device, "Other Board");
    static const char *const cases[][2] = {{"table=ladder" WHAT, "more than one device"},
                                           {"table=nonsense" WHAT, "not 'nonsense'"},
                                           {"table=ladder colour=red", "no 'colour'"},
                                           {"table=ladder target=hopper", "needs problem="},
                                           {"table=ladder suite=none" WHAT, "unknown suite"},
                                           {"table=ladder data=wide" WHAT, "no row"},
                                           {"table=configs device=card" WHAT, "one variant"},
                                           {"figure=ladder file=page.md" WHAT, "ending in .svg"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        cr_expect_eq(refresh_marker(cases[i][0]), FP4_INVALID);
        EXPECT_TEXT(fixture_error.text, "page.md: line 2: ");
        EXPECT_TEXT(fixture_error.text, cases[i][1]);
        EXPECT_TEXT(shell_read("page.md"), "\nold\n");
    }
    shell_write("page.md", "<!-- fp4lab: table=ladder device=card" WHAT " -->\nThe rest.\n");
    cr_expect_eq(refresh(0), FP4_INVALID);
    EXPECT_TEXT(fixture_error.text, "line 1: the region has no");
}

Test(regions, a_file_is_shown_cell_for_cell_with_its_conditions_after_it) {
    shell_write("t.csv",
                "name,GB/s,conditions\nours,5.3,\"One core, best of 15.\"\n\ntheirs,,Eager.\n");
    EXPECT_TEXT(region("table=file csv=t.csv"),
                "| ours | 5.3 |\n| theirs |  |\n\nOne core, best of 15. Eager.\n");
    shell_write("t.csv", "name,GB/s\nours\n");
    cr_expect_eq(refresh_marker("table=file csv=t.csv"), FP4_INVALID);
    EXPECT_TEXT(fixture_error.text, "t.csv: line 2: it has 1 cells, not 2");
}

/* The whole report. */
#include "experiments/report/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/report/fixture.h"

TestSuite(report, .init = shell_open, .fini = fixture_close);

#define PICTURE(name) "out/test-card-mxfp4-mm-" name ".svg"

static fp4_report_outcome write_report(void) {
    fp4_report_outcome outcome;
    cr_assert_eq(fp4_report_write(fixture_merge(),
                                  &(fp4_report_request){.folder = shell_path("out")}, &outcome,
                                  &fixture_error),
                 FP4_OK, "%s", fixture_error.text);
    return outcome;
}

static int draw_report(void) {
    fp4_report_outcome outcome = write_report();
    if (outcome.lacks_gnuplot)
        cr_skip_test("gnuplot is not installed");
    return outcome.pictures;
}

Test(report, each_picture_names_the_device_and_its_unit) {
    fixture_add_ladder();
    cr_expect_eq(draw_report(), 5);
    static const char *const pictures[][2] = {{PICTURE("contest-contest-stream-ladder"), "µs"},
                                              {PICTURE("contest-contest-stream-shapes"), "µs"},
                                              {PICTURE("contest-stream-roofline"), "TFLOP/s"}};
    for (int i = 0; i < FP4_COUNT(pictures); i++) {
        EXPECT_TEXT(shell_read(pictures[i][0]), "Test Card");
        EXPECT_TEXT(shell_read(pictures[i][0]), "peer_blas");
        EXPECT_TEXT(shell_read(pictures[i][0]), pictures[i][1]);
        EXPECT_TEXT(shell_read("out/report.md"), pictures[i][0] + strlen("out/"));
    }
    EXPECT_TEXT(shell_read("out/report.html"), "src=\"data:image/svg+xml;base64,PD94bWwg");
    EXPECT_LACKS(shell_read("out/report.html"), ".svg");
}

Test(report, pictures_show_what_failed_or_was_skipped) {
    fixture_add_ladder();
    fixture_add("03_none", fixture_shapes[0], NAN)->verdict = FP4_SKIPPED;
    fixture_add("04_wrong", fixture_shapes[0], 1)->verdict = FP4_FAIL;
    draw_report();
    for (int i = 0; i < 2; i++) {
        const char *svg = shell_read(i ? PICTURE("contest-contest-stream-ladder")
                                       : PICTURE("contest-contest-stream-shapes"));
        EXPECT_TEXT(svg, "skipped<");
        EXPECT_TEXT(svg, "FAIL<");
    }
}

Test(report, one_row_with_no_floor_is_enough) {
    fp4_row *row = fixture_add("mine", (fp4_shape){3, 16, 64, 1}, 2);
    row->floor_us = row->read_floor_us = row->math_floor_us = row->noise = NAN;
    cr_expect_eq(draw_report(), 3);
    EXPECT_TEXT(shell_read("out/report.md"), "other shapes");
}

Test(report, a_long_sweep_has_a_line_for_each_shape) {
    for (int m = 1; m <= 100; m++)
        fixture_add("auto", (fp4_shape){m, 16, 128, 1}, m);
    draw_report();
    EXPECT_TEXT(shell_read("out/report.md"), "| 100×16×128 | **100** | 1.00 |");
    EXPECT_TEXT(shell_read(PICTURE("other-contest-stream-tokens")), ">16×128<");
}

Test(report, a_picture_says_how_many_shapes_it_leaves_out) {
    for (int n = 1; n <= 30; n++)
        fixture_add("auto", (fp4_shape){1, 16 * n, 128, 1}, n);
    draw_report();
    EXPECT_TEXT(shell_read(PICTURE("other-contest-stream-shapes")), "24 of the 30 shapes");
}

Test(report, it_opens_with_the_answer_and_folds_the_rest) {
    fixture_add_ladder();
    fixture_add("peer_wrong", fixture_shapes[0], NAN)->verdict = FP4_FAIL;
    fixture_add("03_wrong", fixture_shapes[0], NAN)->verdict = FP4_FAIL;
    setenv("PATH", "/nonexistent", 1);
    write_report();
    const char *page = shell_read("out/report.md"), *html = shell_read("out/report.html");
    EXPECT_TEXT(page, "| mxfp4-mm | **auto** | 4.00 | 1.50× over peer_blas | 2 of 2 | 25% |");
    EXPECT_TEXT(page,
                "passed 6 of 7 checks. mxfp4-mm/hopper/03_wrong (this project's) failed 1 of 1. "
                "mxfp4-mm/hopper/peer_wrong (a peer) failed 1 of 1.");
    EXPECT_TEXT(html, "<a href=\"#test-card\">");
    EXPECT_TEXT(html, "<h2 id=\"test-card\">");
    EXPECT_LACKS(html, "<details open");
}

Test(report, a_loss_counts_though_another_peer_lacks_its_shape) {
    for (int m = 1; m <= 4; m++) {
        fp4_shape shape = {m, 16, 128, 1};
        fixture_add("auto", shape, 4);
        if (m <= 3)
            fixture_add("peer_near", shape, m == 3 ? 2 : 6);
        if (m <= 2)
            fixture_add("peer_far", shape, 9);
    }
    setenv("PATH", "/nonexistent", 1);
    write_report();
    EXPECT_TEXT(shell_read("out/report.md"), "| 4.00 | 1.50× over peer_near | 2 of 3 |");
}

Test(report, a_less_accurate_peer_is_named_once_and_the_picture_follows_its_device) {
    fixture_add_ladder();
    for (int i = 0; i < 2; i++) {
        fp4_row *row = fixture_add("peer_rough", fixture_shapes[i], 9);
        row->verdict = FP4_FAIL;
        row->error = 2;
    }
    fixture_add("peer_rough", fixture_shapes[2], NAN)->verdict = FP4_FAIL;
    SET_TEXT(fixture_add("auto", fixture_shapes[0], 1)->device, "Z Card");
    draw_report();
    EXPECT_TEXT(shell_read("out/report.md"),
                "checks. peer_rough (a peer) failed 3, and is shown as less accurate.\n\n![");
}

Test(report, an_unknown_problem_has_an_answer_for_each_set_of_options) {
    static const char *const protocols[] = {"stream", "chained"};
    for (int i = 0; i < 4; i++) {
        fp4_row *row = fixture_add("auto", (fp4_shape){4, 64, 64, 8}, 1 + i);
        SET_TEXT(row->problem, "later");
        SET_TEXT(row->options, i < 2 ? "top=2" : "top=4");
        SET_TEXT(row->protocol, protocols[i % 2]);
    }
    setenv("PATH", "/nonexistent", 1);
    write_report();
    const char *page = shell_read("out/report.md");
    EXPECT_TEXT(page, "| later | **auto** | 2.00 |");
    EXPECT_TEXT(page, "| later | **auto** | 4.00 |");
    EXPECT_TEXT(page, "| 4×64×64×8 | **4.00** | 3.00 | 1.00 |");
}

Test(report, an_absurd_time_is_left_out_and_named) {
    fixture_add_ladder();
    fixture_add("auto", fixture_shapes[2], 1e300)->floor_us = 1e-300;
    fixture_add("01_slow", fixture_shapes[2], 1e12)->read_floor_us = 1e300;
    fixture_add("02_fast", fixture_shapes[2], 1e-6);
    cr_expect_eq(draw_report(), 5);
    EXPECT_TEXT(shell_read("out/report.md"), "| absurd (1e+300) |");
    EXPECT_TEXT(shell_read("out/report.md"), "Rows left out for an absurd time: 1.");
}

Test(report, users_text_stays_text) {
    char hostile[64];
    (void)snprintf(hostile, sizeof hostile, "\"'`>%s`<i>|@x\\", shell_path("ran"));
    fp4_row *row = fixture_add(hostile, fixture_shapes[0], 2);
    (void)snprintf(row->device, sizeof row->device, "%s\nexit", hostile);
    cr_expect_eq(draw_report(), 3);
    cr_expect_neq(access(shell_path("ran"), F_OK), 0);
    EXPECT_TEXT(shell_read("out/report.md"), "\\`&lt;i&gt;\\|@x\\\\ exit");
    EXPECT_TEXT(shell_read("out/report.html"), "`&lt;i&gt;|@x\\ exit");
    EXPECT_LACKS(shell_read("out/report.html"), "<i>");
}

Test(report, without_gnuplot_it_still_has_the_tables) {
    fixture_add_ladder();
    setenv("PATH", "/nonexistent", 1);
    fp4_report_outcome outcome = write_report();
    cr_expect(outcome.lacks_gnuplot && outcome.pictures == 0);
    EXPECT_TEXT(shell_read("out/report.md"), "| 02_fast | 4.00 | 16.0 | 8.00 |");
    EXPECT_LACKS(shell_read("out/report.md"), "![");
}

Test(report, a_failing_gnuplot_leaves_the_old_report) {
    fixture_add_ladder();
    cr_assert_eq(chmod(shell_write("gnuplot", "#!/bin/sh\necho no terminal >&2\nexit 1\n"), 0700),
                 0);
    setenv("PATH", shell_path(""), 1);
    shell_write("report.md", "old");
    fp4_report_outcome outcome;
    cr_expect_eq(fp4_report_write(fixture_merge(), &(fp4_report_request){.folder = shell_path("")},
                                  &outcome, &fixture_error),
                 FP4_IO_ERROR);
    EXPECT_TEXT(fixture_error.text, "gnuplot failed: no terminal");
    cr_expect_str_eq(shell_read("report.md"), "old");
}

Test(report, it_says_which_targets_ran_only_on_a_model) {
    SET_TEXT(fixture_add("01_a", fixture_shapes[0], NAN)->device, "cdna4-model");
    write_report();
    EXPECT_TEXT(shell_read("out/report.md"), "ran only on a model");
}

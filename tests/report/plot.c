/* Figures of a sweep. */
#include "experiments/report/plot.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/report/fixture.h"

TestSuite(plot, .init = shell_open, .fini = fixture_close);

static fp4_line left_out;

static fp4_status attempt(fp4_plot plot, const char *name) {
    plot.y = plot.y ? plot.y : "median_us";
    plot.file = shell_path(name);
    return fp4_plot_write(fixture_merge(), &plot, &left_out, &fixture_error);
}

static void draw(fp4_plot plot, const char *name) {
    fp4_status status = attempt(plot, name);
    if (status == FP4_UNSUPPORTED)
        cr_skip_test("gnuplot is not installed");
    cr_assert_eq(status, FP4_OK, "%s", fixture_error.text);
}

Test(plot, it_draws_each_kind_of_file) {
    fixture_add_ladder();
    static const char *const kinds[][2] = {{"a.pdf", "%PDF"}, {"a.PNG", "PNG"}, {"a.svg", "<svg"}};
    for (int i = 0; i < FP4_COUNT(kinds); i++) {
        draw((fp4_plot){.x = i ? "m" : "shape", .series = "variant"}, kinds[i][0]);
        EXPECT_TEXT(shell_read(kinds[i][0]), kinds[i][1]);
    }
    EXPECT_TEXT(shell_read("a.svg"), "time per call (µs)");
    EXPECT_TEXT(shell_read("a.svg"), "Test Card");
}

Test(plot, the_title_names_the_sizes_that_every_point_has) {
    fixture_add("auto", (fp4_shape){1, 64, 128, 1}, 2);
    fixture_add("auto", (fp4_shape){8, 64, 128, 1}, 3);
    draw((fp4_plot){.x = "m"}, "a.svg");
    EXPECT_TEXT(shell_read("a.svg"), "mxfp4-mm, auto, N = 64, K = 128<");
    draw((fp4_plot){.x = "m", .where = {"m=8"}, .conditions = 1}, "a.svg");
    EXPECT_LACKS(shell_read("a.svg"), "N = ");
}

Test(plot, a_tunable_parameter_is_a_column_and_bars_span_the_noise) {
    for (int splits = 16; splits >= 2; splits /= 2) {
        fp4_row *row = fixture_add("auto", fixture_shapes[0], 100.0 / splits);
        (void)snprintf(row->config, sizeof row->config, "tile=8 splits=%d", splits);
        row->noise = 0.2;
    }
    draw((fp4_plot){.x = "splits", .where = {"splits=2,4.0,16", "shape=4x*"}, .conditions = 2},
         "a.svg");
    EXPECT_TEXT(shell_read("a.dat"), "\n2\t50\t45\t55\t2\n4\t25\t22.5\t27.5\t4\n16\t6.25\t");
}

Test(plot, a_series_that_gave_no_point_is_named) {
    fixture_add_ladder();
    fixture_add("03_wrong", fixture_shapes[0], 1)->verdict = FP4_FAIL;
    fixture_add("peer_rough", fixture_shapes[0], 1)->verdict = FP4_FAIL;
    draw((fp4_plot){.x = "m", .series = "variant", .x_label = "tokens", .width = 6, .height = 3},
         "a.svg");
    cr_expect_str_eq(left_out.text, "1 row left out: 03_wrong (FAIL)");
    static const char *const texts[] = {"03_wrong (FAIL)", "peer_rough‡", ">tokens<",
                                        "0 0 900 450"};
    for (int i = 0; i < FP4_COUNT(texts); i++)
        EXPECT_TEXT(shell_read("a.svg"), texts[i]);
    fixture_add("04_uncounted", fixture_shapes[0], 1)->operations = 0;
    draw((fp4_plot){.x = "m", .y = "tflops", .series = "variant"}, "a.svg");
    EXPECT_TEXT(left_out.text, "04_uncounted (lacks a column)");
}

Test(plot, the_script_beside_it_draws_it_again_whatever_its_name) {
    fixture_add_ladder();
    draw((fp4_plot){.x = "m", .series = "variant", .title = "\"`>ran`"}, "<it's `odd`.svg");
    cr_expect_eq(shell_run("rm ./*.svg && gnuplot -d ./*.gp").status, 0);
    EXPECT_TEXT(shell_read("<it's `odd`.svg"), "peer_blas");
    cr_expect_neq(access(shell_path("ran"), F_OK), 0);
}

Test(plot, rows_on_one_point_are_refused_with_the_column_that_differs) {
    fixture_add_ladder();
    SET_TEXT(fixture_add("auto", fixture_shapes[0], 3)->data, "outliers");
    cr_expect_eq(attempt((fp4_plot){.x = "m", .series = "variant"}, "a.svg"), FP4_INVALID);
    EXPECT_TEXT(fixture_error.text, "data 'contest' and 'outliers'");
    cr_expect_neq(access(shell_path("a.dat"), F_OK), 0);
}

Test(plot, bad_requests_are_named) {
    fixture_add_ladder();
    static const struct {
        fp4_plot plot;
        const char *file, *cause;
    } cases[] = {{{.x = "m"}, "a.gif", "ends in .pdf"},
                 {{.x = "colour"}, "a.svg", "called 'colour'"},
                 {{.x = "m", .y = "device"}, "a.svg", "a number for 'device'"},
                 {{.x = "m", .where = {"data"}, .conditions = 1}, "a.svg", "not COLUMN=VALUE"},
                 {{.x = "m", .where = {"m=5"}, .conditions = 1}, "a.svg", "meets the conditions"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        cr_expect_eq(attempt(cases[i].plot, cases[i].file), FP4_INVALID);
        EXPECT_TEXT(fixture_error.text, cases[i].cause);
    }
}

Test(plot, without_gnuplot_it_leaves_the_script_and_says_so) {
    fixture_add_ladder();
    setenv("PATH", "/nonexistent", 1);
    cr_expect_eq(attempt((fp4_plot){.x = "m", .series = "step"}, "a.pdf"), FP4_UNSUPPORTED);
    EXPECT_TEXT(shell_read("a.gp"), "names[4] = \"peer_blas\"");
}

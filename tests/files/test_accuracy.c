#include <math.h>

#include "experiments/studies/accuracy/accuracy.h"
#include "tests/files/support.h"

TestSuite(accuracy, .init = shell_open, .fini = files_close);

/* Under mx-even the 5 becomes 4, whatever power of two scales the block. */
static void write_block(const char *name, float scale, int rows) {
    float values[3 * 32] = {0};
    for (int row = 0; row < rows; row++)
        values[row * 32] = (rows == 1 ? 5 : 6) * scale;
    write_array(name, (fp4_array){FP4_ELEMENT_F32, 2, {rows, 32}, values, ""});
}

Test(accuracy, matrices_count_by_size_and_not_by_magnitude, .disabled = NEEDS_JANSSON) {
    write_block("@m.safetensors:rounded", 0.25F, 1);
    write_block("@m.safetensors:exact", 1024, 3);
    write_array("@m.safetensors:bias", (fp4_array){FP4_ELEMENT_F32, 1, {32}, (float[32]){5}, ""});
    fp4_accuracy accuracy = {0};
    FP4_REQUIRE_OK(
        fp4_accuracy_add_weights(&accuracy, expand("@m.safetensors"), "m", NULL, &error));
    cr_expect_str_eq(accuracy.sets[0].source, "real weights, 2 matrices");
    cr_expect_float_eq(accuracy.sets[0].relative_rms[FP4_MX_EVEN], sqrt(0.2 * 0.2 / 4), 1e-12);
}

Test(accuracy, the_committed_figures_for_random_values_are_what_this_build_measures) {
    fp4_accuracy committed = {0};
    fp4_accuracy fresh = {0};
    FP4_REQUIRE_OK(fp4_accuracy_read_in("results", &committed, &error));
    FP4_REQUIRE_OK(fp4_accuracy_add_random(&fresh, 1, &error));
    cr_assert_eq(committed.count, 3);
    for (int set = 0; set < fresh.count; set++)
        for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
            cr_expect_float_eq(fresh.sets[set].relative_rms[recipe],
                               committed.sets[set].relative_rms[recipe], 1e-6);
}

Test(accuracy, a_report_plots_it_and_keeps_a_label_as_text) {
    static const char label[] = "=a,\"`echo`<b>";
    fp4_accuracy accuracy = {0};
    write_block("@x.npy", 1, 1);
    FP4_REQUIRE_OK(fp4_accuracy_add_weights(&accuracy, expand("@x.npy"), label, NULL, &error));
    FP4_REQUIRE_OK(fp4_make_directories(shell_path("accuracy"), &error));
    FP4_REQUIRE_OK(fp4_accuracy_write(shell_path(FP4_ACCURACY_FILE), &accuracy, &error));
    FP4_REQUIRE_OK(fp4_accuracy_read_in(shell_path(""), &accuracy, &error));
    cr_expect_str_eq(accuracy.sets[0].data, label);
    fixture_add_ladder();
    FP4_REQUIRE_OK(fp4_rows_write(shell_path("times.csv"), &fixture_rows, &error));
    SUCCEEDS("report @ -o @out");
    EXPECT_TEXT(shell_read("out/report.md"), "| mx-even | 20.00% (0.0%) |");
    EXPECT_TEXT(shell_read("out/accuracy.svg"), "`echo`&lt;b>");
}

Test(accuracy, bad_weights_and_damaged_files_are_refused) {
    fp4_accuracy accuracy = {0};
    write_block("@x.npy", NAN, 1);
    FP4_REQUIRE_REFUSAL(fp4_accuracy_add_weights(&accuracy, expand("@x.npy"), "x", NULL, &error),
                        "NaN");
    const char *path = shell_write("a.csv", "flushed,data,source,elements,recipe,relative_rms\n"
                                            "0,x,y,32,mx-even,0.1\n");
    FP4_REQUIRE_REFUSAL(fp4_accuracy_read(path, &accuracy, &error), "no row for nv-torchao");
    path = shell_write("a.csv", "data\n");
    FP4_REQUIRE_REFUSAL(fp4_accuracy_read(path, &accuracy, &error), "not an accuracy file");
}

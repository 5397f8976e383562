/* The studies of whole models, in a page and in the report. */
#include "experiments/report/study.h"

#include "experiments/report/regions.h"
#include "support/output.h"
#include "tests/report/fixture.h"

TestSuite(study, .init = shell_open, .fini = fixture_close);

#define HEADER "measure,contender,value,better,role,heading,conditions\n"
#define ROW(cells) cells ",Made up,On <no> card.\n"

static const char made_up[] = HEADER ROW("ms,a,3,lower,ours") ROW("ms,`b`,2,lower,peer")
    ROW("tokens/s,a,1500,higher,ours") ROW("tokens/s,`b`,250,higher,peer") ROW("experts,a,4,,ours");

Test(study, bold_marks_each_measures_winner) {
    shell_write("s.csv", made_up);
    const char *page = shell_write("page.md", "<!-- fp4lab: table=study csv=s.csv -->\n"
                                              "<!-- fp4lab: end -->\n");
    fp4_refresh_outcome outcome;
    fixture_add_ladder();
    cr_assert_eq(fp4_regions_refresh(page, fixture_merge(), NULL, 0, &outcome, &fixture_error),
                 FP4_OK, "%s", fixture_error.text);
    EXPECT_TEXT(shell_read("page.md"), "| ms | 3.00 | **2.00** |\n"
                                       "| tokens/s | **1500** | 250.0 |\n"
                                       "| experts | 4.00 |  |\n\nOn &lt;no&gt; card.");
}

Test(study, a_report_plots_the_measures_that_have_a_better_way) {
    fixture_add_ladder();
    cr_assert_eq(fp4_rows_write(shell_path("times.csv"), &fixture_rows, NULL), FP4_OK);
    cr_assert_eq(fp4_make_directories(shell_path("models"), NULL), FP4_OK);
    shell_write("models/speed.csv", made_up);
    shell_result result = shell_run("fp4lab report . -o out");
    cr_assert_eq(result.status, 0, "%s", result.err);
    EXPECT_TEXT(shell_read("out/report.md"), "## Whole models\n\n![Made up](model-speed.svg)");
    const char *picture = shell_read("out/model-speed.svg");
    EXPECT_TEXT(picture, "`b`");
    EXPECT_TEXT(picture, "higher is better");
    EXPECT_LACKS(picture, "experts");
}

Test(study, a_file_that_could_be_misread_is_refused) {
    static const char *const cases[][2] = {
        {HEADER ROW("ms,a,3,lower,ours") ROW("ms,a,4,lower,ours"), "a second 'ms' for a"},
        {HEADER ROW("ms,a,3,lower,ours") "ms,b,4,lower,peer,Made up,Elsewhere.\n", "conditions"},
        {HEADER ROW("ms,a,3,,ours"), "whether lower or higher is better"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_study study;
        cr_expect_eq(fp4_study_read(shell_write("s.csv", cases[i][0]), &study, &fixture_error),
                     FP4_INVALID);
        EXPECT_TEXT(fixture_error.text, cases[i][1]);
    }
}

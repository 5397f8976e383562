#include <criterion/criterion.h>

#include "experiments/harness/submission/leaderboard.h"
#include "tests/support/shell.h"

static fp4_outlook outlook;

static void start(void) {
    cr_assert_eq(fp4_outlook_start(&outlook, FP4_MXFP4_MM, NULL), FP4_OK);
}

static fp4_outcome outcome_on(fp4_shape shape, fp4_verdict verdict, int64_t past_contest) {
    return (fp4_outcome){.is_compared = 1,
                         .row = {.shape = shape,
                                 .data = "contest",
                                 .protocol = "check",
                                 .verdict = verdict,
                                 .past_contest = past_contest}};
}

static void add(fp4_outcome outcome) {
    fp4_outlook_add(&outlook, &outcome);
}

static void expect_standing(const char *words) {
    fp4_error line = fp4_outlook_describe(&outlook);
    EXPECT_TEXT(line.text, words);
}

TestSuite(leaderboard, .init = start);

Test(leaderboard, only_its_tolerance_on_all_of_its_shapes_makes_a_pass) {
    expect_standing("unknown");
    add(outcome_on((fp4_shape){1, 16, 64, 1}, FP4_FAIL, 3));
    expect_standing("would likely fail: on 1x16x64, 3 of 16 outputs");
    add(outcome_on(outlook.shapes[0], FP4_FAIL, 0));
    expect_standing("would likely pass: within its tolerance, but 9 of its 10 shapes");
    for (int i = 1; i < outlook.shape_count; i++)
        add(outcome_on(outlook.shapes[i], FP4_EXACT, 0));
    expect_standing("leaderboard amd-mxfp4-mm: would pass");
    add(outcome_on(outlook.shapes[0], FP4_BOUNDED, 1));
    expect_standing("would fail: on 8x2112x7168, 1 of 16896");
}

Test(leaderboard, other_data_timed_rows_and_other_variants_do_not_count) {
    fp4_outcome wrong = outcome_on(outlook.shapes[0], FP4_FAIL, 9), other = wrong;
    strcpy(other.row.data, "wide");
    add(other);
    other = wrong;
    strcpy(other.row.protocol, "single");
    add(other);
    other = wrong;
    other.plugin = -1;
    add(other);
    expect_standing("unknown");
}

Test(leaderboard, a_call_without_an_output_fails) {
    fp4_outcome crashed = outcome_on(outlook.shapes[0], FP4_FAIL, 0);
    crashed.is_compared = 0;
    strcpy(crashed.row.note, "crashed");
    add(crashed);
    expect_standing("would fail: on 8x2112x7168 it gave no output: crashed");
}

Test(leaderboard, an_overread_leaves_the_answer_open_until_an_output_is_wrong) {
    fp4_outcome stopped = outcome_on(outlook.shapes[0], FP4_FAIL, 0);
    stopped.is_compared = 0;
    strcpy(stopped.row.note, "B_q; the leaderboard itself would not notice");
    add(stopped);
    strcpy(stopped.row.note, FP4_REPEATED_ERROR "8x2112x7168");
    add(stopped);
    expect_standing("unknown: on 8x2112x7168 it was stopped: B_q;");
    add(outcome_on(outlook.shapes[1], FP4_FAIL, 1));
    expect_standing("would fail");
}

static fp4_status problem_of(const char *text, fp4_problem *problem, fp4_error *error) {
    shell_write("mine.py", text);
    return fp4_leaderboard_of_file(shell_path("mine.py"), problem, error);
}

Test(leaderboard, a_file_names_its_own, .init = shell_open, .fini = shell_close) {
    fp4_problem problem = FP4_MXFP4_MM;
    fp4_error error = {""};
    cr_expect_eq(problem_of("\xEF\xBB\xBF#!POPCORN gpu B200\r\n"
                            "#!POPCORN  leaderboard nvfp4_gemm\r\nimport torch\r\n",
                            &problem, &error),
                 FP4_OK);
    cr_expect_eq(problem, FP4_NVFP4_GEMM);
    cr_expect_eq(problem_of("#!popcorn leaderboard amd-mxfp4-mm", &problem, &error), FP4_OK);
    cr_expect_eq(problem, FP4_MXFP4_MM);
    cr_expect_neq(problem_of("#!POPCORN leaderboard trimul\n", &problem, &error), FP4_OK);
    EXPECT_TEXT(error.text, "unknown problem 'trimul'");
    cr_expect_neq(problem_of("", &problem, &error), FP4_OK);
    EXPECT_TEXT(error.text, "give --problem");
}

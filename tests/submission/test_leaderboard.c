#include <criterion/criterion.h>

#include "experiments/submission/leaderboard.h"
#include "tests/support/shell.h"

static fp4_standing standing;

static void start(void) {
    cr_assert_eq(fp4_standing_start(&standing, FP4_MXFP4_MM, NULL), FP4_OK);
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
    fp4_standing_add(&standing, &outcome);
}

static void expect_standing(const char *words) {
    fp4_error line = fp4_standing_describe(&standing);
    EXPECT_TEXT(line.text, words);
}

TestSuite(leaderboard, .init = start);

Test(leaderboard, only_its_tolerance_on_all_of_its_shapes_makes_a_pass) {
    expect_standing("unknown");
    add(outcome_on((fp4_shape){1, 16, 64, 1}, FP4_FAIL, 3));
    expect_standing("would likely fail: on 1x16x64, 3 of 16 outputs");
    add(outcome_on(standing.shapes[0], FP4_FAIL, 0));
    expect_standing("would likely pass: within its tolerance, but 9 of its 10 shapes");
    for (int i = 1; i < standing.shape_count; i++)
        add(outcome_on(standing.shapes[i], FP4_EXACT, 0));
    expect_standing("leaderboard amd-mxfp4-mm: would pass");
    add(outcome_on(standing.shapes[0], FP4_BOUNDED, 1));
    expect_standing("would fail: on 8x2112x7168, 1 of 16896");
}

Test(leaderboard, other_data_timed_rows_and_other_variants_do_not_count) {
    fp4_outcome wrong = outcome_on(standing.shapes[0], FP4_FAIL, 9), other = wrong;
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
    fp4_outcome crashed = outcome_on(standing.shapes[0], FP4_FAIL, 0);
    crashed.is_compared = 0;
    strcpy(crashed.row.note, "crashed");
    add(crashed);
    expect_standing("would fail: on 8x2112x7168 it gave no output: crashed");
}

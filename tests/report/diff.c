/* Comparing two runs. */
#include "experiments/report/diff.h"

#include <math.h>
#include <stdio.h>

#include "tests/report/fixture.h"

static fp4_rows before;
static fp4_pool pool;

static void close_diff(void) {
    fp4_rows_free(&before);
    fp4_pool_free(&pool);
    fixture_close();
}

TestSuite(diff, .init = shell_open, .fini = close_diff);

/* The rows added so far become the earlier run. */
static void start_second_run(void) {
    fp4_rows_free(&before);
    before = *fixture_merge();
    fixture_rows = (fp4_rows){0};
}

static fp4_diff compare(void) {
    fp4_diff diff;
    cr_assert_eq(fp4_diff_runs(&before, fixture_merge(), FP4_DIFF_THRESHOLD, &pool, &diff, NULL),
                 FP4_OK);
    return diff;
}

Test(diff, a_change_counts_only_past_the_noise_and_the_threshold) {
    static const struct {
        double time, noise;
        fp4_verdict verdict;
        fp4_change change;
    } cases[] = {
        {110, 0.01, FP4_EXACT, FP4_CHANGE_SLOWER}, {90, 0.01, FP4_MODEL, FP4_CHANGE_FASTER},
        {101.8, 0, FP4_EXACT, FP4_CHANGE_SAME},    {103, 0.04, FP4_EXACT, FP4_CHANGE_SAME},
        {110, 0.2, FP4_EXACT, FP4_CHANGE_UNCLEAR}, {150, 0.2, FP4_EXACT, FP4_CHANGE_SLOWER},
        {150, NAN, FP4_EXACT, FP4_CHANGE_UNCLEAR}, {50, 0.01, FP4_FAIL, FP4_CHANGE_BROKEN},
        {1000, NAN, FP4_EXACT, FP4_CHANGE_SLOWER}, {NAN, NAN, FP4_SKIPPED, FP4_CHANGE_VERDICT}};
    fixture_add("auto", fixture_shapes[0], 100);
    start_second_run();
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fixture_rows.count = 0;
        fp4_row *row = fixture_add("auto", fixture_shapes[0], cases[i].time);
        row->noise = cases[i].noise;
        row->verdict = cases[i].verdict;
        fp4_diff diff = compare();
        cr_assert_eq(diff.count, 1);
        cr_expect_eq(diff.pairs[0].change, cases[i].change, "case %d", i);
    }
}

Test(diff, a_default_pairs_with_the_default_though_its_values_changed) {
    SET_TEXT(fixture_add("auto", fixture_shapes[0], 10)->config, "tile=1");
    start_second_run();
    SET_TEXT(fixture_add("auto", fixture_shapes[0], 20)->config, "tile=2");
    fp4_row *swept = fixture_add("auto", fixture_shapes[0], 10);
    SET_TEXT(swept->config, "tile=1");
    SET_TEXT(swept->asked, "tile=1");
    fp4_diff diff = compare();
    cr_expect(diff.count == 2 && diff.tally[FP4_CHANGE_SLOWER] == 1 &&
              diff.tally[FP4_CHANGE_ADDED] == 1);
}

Test(diff, many_configurations_pair_by_their_values) {
    enum { COUNT = 5000 };
    for (int run = 0; run < 2; run++) {
        start_second_run();
        for (int i = run; i < COUNT + run; i++) {
            fp4_row *row = fixture_add("auto", fixture_shapes[0], 1 + i);
            (void)snprintf(row->config, sizeof row->config, "tile=%d", i);
            (void)snprintf(row->asked, sizeof row->asked, "tile=%d%s", i, run ? " x=1" : "");
        }
    }
    fp4_diff diff = compare();
    cr_expect(diff.tally[FP4_CHANGE_SAME] == COUNT - 1 && diff.tally[FP4_CHANGE_ADDED] == 1 &&
              diff.lost == 1);
}

Test(diff, runs_of_one_device_each_pair_across_devices) {
    fixture_add_ladder();
    fixture_add("03_gone", fixture_shapes[0], 1);
    start_second_run();
    fixture_add_ladder();
    for (int64_t i = 0; i < fixture_rows.count; i++)
        SET_TEXT(fixture_rows.items[i].device, "Another Card");
    fp4_diff diff = compare();
    cr_expect(diff.across_devices && diff.count == 9 && diff.tally[FP4_CHANGE_SAME] == 8 &&
              diff.tally[FP4_CHANGE_REMOVED] == 1);
}

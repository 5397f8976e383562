/* The search, on ladders of the mock card whose times are known. */
#include <stdlib.h>

#include "tests/support/shell.h"
#include "tests/sweep/mock.h"

static void open_search(void) {
    mock_open();
    mock.cache_bytes = 1;
    mock_request->protocols = 1U << FP4_STREAM;
    mock_request->all_configs = 1;
    mock_request->seconds = 1e-9;
    mock_request->budget = 1000; /* so that the search ends when nothing is left */
}

TestSuite(search, .init = open_search, .fini = mock_close);

static fp4_status plan_as(fp4_plan *plan, int us, int flaw, fp4_error *error) {
    return mock_kernel.plan(plan, &(fp4_config){{us, flaw}}, error);
}

/* The best is x=6 y=1 z=2, but the estimate likes x=4 y=3 and ignores z. `idle` changes nothing. */
static fp4_status plan_valley(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int x = config->values[0], y = config->values[1], z = config->values[2];
    if (x + y > 12)
        return fp4_fail(error, FP4_UNSUPPORTED, "too large");
    plan->details[2] = 64 * x + 8 * y + z;
    plan->expected_clocks = 100 + 10 * abs(x - 4) + 11 * abs(y - 3) + 0.01 * (8 * x + y);
    return plan_as(plan, 600 + 50 * abs(x - 6) + 40 * abs(y - 1) + 30 * abs(z - 2), 0, error);
}

static fp4_status plan_slow(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return plan_as(plan, 5000 + config->values[0], 0, error);
}

/* The lower x, the faster at its best; below 4, it has the flaw that y names. */
static fp4_status plan_flawed(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int x = config->values[0];
    return plan_as(plan, 600 + 30 * x, x < 4 ? config->values[1] : 0, error);
}

#define EIGHT(name, preset)                                                                        \
    {                                                                                              \
        name, "", preset, 8, {                                                                     \
            0, 1, 2, 3, 4, 5, 6, 7                                                                 \
        }                                                                                          \
    }

static fp4_variant step(const char *name,
                        fp4_status (*plan)(fp4_plan *, fp4_config *, fp4_error *)) {
    return (fp4_variant){
        FP4_VARIANT_VERSION,
        name,
        .plan = plan,
        .launch = mock_kernel.launch,
        .replay = mock_kernel.replay,
        .prepare = mock_kernel.prepare,
        .parameters = {EIGHT("x", 4), EIGHT("y", 3), EIGHT("z", 0), EIGHT("idle", 0)}};
}

static const fp4_rows *rows;

/* Gives the shape's row, which follows those of the trials. */
static const fp4_row *tune(fp4_status (*plan)(fp4_plan *, fp4_config *, fp4_error *),
                           const char *settings) {
    fp4_variant slow = step("nvfp4-gemm/mock/01_slow", plan_slow),
                tuned = step("nvfp4-gemm/mock/02_tuned", plan),
                peer = step("nvfp4-gemm/mock/peer_same", plan);
    mock.variants = (const fp4_variant *[]){&slow, &tuned, &peer, NULL};
    rows = mock_sweep("1x16x64", settings);
    mock.variants = NULL;
    if (!rows->items)
        abort();
    return &rows->items[rows->count - 1];
}

static int count_rows(const char *variant, const char *protocol) {
    int count = 0;
    for (int64_t i = 0; i < rows->count - 1; i++)
        count += strstr(rows->items[i].variant, variant) &&
                 strcmp(rows->items[i].protocol, protocol) == 0;
    return count;
}

Test(search, it_reaches_the_best_early_although_the_estimate_is_off) {
    const fp4_row *winner = tune(plan_valley, "");
    cr_expect_str_eq(winner->config, "x=6 y=1 z=2 idle=0");
    cr_expect(winner->median_us == 600 && winner->verdict == FP4_EXACT);
    EXPECT_TEXT(winner->note, "1.40 times as fast as the best preset");
    int first = 0;
    while (rows->items[first].median_us != 600)
        first++;
    cr_expect_lt(first, 100, "of 488 plans");
}

Test(search, it_skips_equal_plans_hopeless_steps_and_peers) {
    EXPECT_TEXT(tune(plan_valley, "z=0")->note, "; 62 tried");
    cr_expect_eq(count_rows("01_slow", "stream"), 1);
    cr_expect_eq(count_rows("peer", "stream"), 0);
}

Test(search, settings_narrow_it) {
    cr_expect_str_eq(tune(plan_valley, "x=0,1 z=5")->config, "x=1 y=1 z=5 idle=0");
}

Test(search, a_configuration_that_is_only_sometimes_fast_loses) {
    cr_assert_eq(MOCK_BIMODAL, 5);
    const fp4_row *winner = tune(plan_flawed, "y=5");
    cr_expect_str_eq(winner->config, "x=4 y=5 z=0 idle=0");
    cr_expect_eq(winner->median_us, 720);
}

Test(search, the_winner_is_checked_on_every_kind_of_data) {
    tune(plan_flawed, "y=0");
    cr_expect_eq(count_rows("02_tuned", "check"), FP4_DATA_COUNT);
    for (int kind = 0; kind < FP4_DATA_COUNT; kind++)
        cr_expect_str_eq(rows->items[rows->count - 1 - FP4_DATA_COUNT + kind].data,
                         fp4_data_name((fp4_data)kind));
}

Test(search, a_winner_that_fails_its_check_gives_way_to_the_next) {
    cr_assert_eq(MOCK_READS_EARLY, 1);
    cr_expect_str_eq(tune(plan_flawed, "x=2,3,4,5 y=1")->config, "x=4 y=1 z=0 idle=0");
    cr_expect_eq(count_rows("02_tuned", "check"), 2 + FP4_DATA_COUNT);
}

Test(search, a_spent_budget_still_gives_a_trusted_winner) {
    mock_request->budget = 1e-9;
    const fp4_row *winner = tune(plan_valley, "");
    cr_expect(winner->verdict == FP4_EXACT && winner->median_us <= 840);
    cr_expect_lt(rows->count, 60);
}

Test(search, both_protocols_time_every_trial) {
    mock_request->protocols |= 1U << FP4_SINGLE;
    const fp4_row *winner = tune(plan_flawed, "y=0");
    cr_expect(winner->median_us == 600 && strcmp(winner->protocol, "stream") == 0);
    cr_expect_eq(count_rows("02_tuned", "stream"), count_rows("02_tuned", "single"));
}

Test(search, without_times_the_shape_is_skipped) {
    mock.is_model = 1;
    EXPECT_TEXT(tune(plan_valley, "")->note, "a model has no times");
    mock.is_absent = 1;
    EXPECT_TEXT(tune(plan_valley, "")->note, "the slot is empty");
    cr_expect(rows->count == 1 && rows->items->verdict == FP4_SKIPPED);
}

/* What the driver does on a card: overlap, graphs, rotation, floors and limits. */
#include <math.h>

#include "experiments/harness/sweep/summary.h"
#include "tests/support/shell.h"
#include "tests/sweep/mock.h"

TestSuite(card, .init = mock_open, .fini = mock_close);

#define SHAPE "1x16x64" /* 612 bytes and 2048 operations */

static const fp4_rows *bench(fp4_protocol protocol, const char *settings) {
    mock_request->protocols = 1U << protocol;
    return mock_sweep(SHAPE, settings);
}

Test(card, a_kernel_that_overlaps_must_wait_before_it_reads_a_or_writes_scratch) {
    const fp4_row *row = mock_sweep("3x16x64", "flaw=0,1,2")->items;
    cr_expect_eq(row[0].verdict, FP4_EXACT, "%s", row[0].note);
    EXPECT_TEXT(row[MOCK_READS_EARLY].note, "before its predecessor has ended");
    EXPECT_TEXT(row[MOCK_WRITES_EARLY].note, "before its predecessor has ended");
}

Test(card, a_row_has_the_configuration_that_the_plan_chose) {
    const fp4_row *row = mock_sweep("3x16x64", "")->items;
    cr_expect_str_eq(row->config, "us=6 flaw=0");
    cr_expect_str_empty(row->asked);
    cr_expect_str_eq(row->device, "Mock Card");
}

static fp4_status refuse(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    (void)plan, (void)args;
    return fp4_fail(error, FP4_INVALID, "only the floor matters");
}

Test(card, the_floor_does_not_multiply_16_bit_activations_as_bytes) {
    fp4_variant linear = mock_kernel;
    linear.name = "mxfp4-w4a16/mock/kernel";
    linear.launch = refuse;
    linear.replay = NULL;
    const fp4_variant *const variants[] = {&linear, NULL};
    mock.variants = variants;
    (void)bench(FP4_STREAM, "");
    cr_expect(mock.rates_measured[FP4_NVFP4] == 1 && mock.rates_measured[FP4_MXFP4] == 0);
}

Test(card, stream_gives_the_time_of_one_call_and_the_larger_floor) {
    const fp4_row *row = bench(FP4_STREAM, "us=5,50,4000")->items;
    cr_expect(row[0].median_us == 5 && row[1].median_us == 50 && row[2].median_us == 4000);
    cr_expect(row->noise == 0 && row->read_floor_us == MOCK_READ_US);
    cr_expect_float_eq(row->math_floor_us, 2048 / MOCK_OPS_PER_S * 1e6, 1e-9);
    cr_expect_eq(row->floor_us, MOCK_READ_US);
    row = mock_sweep("4x16x64", "us=50")->items;
    cr_expect(row->floor_us == row->math_floor_us && row->floor_us > MOCK_READ_US);
}

Test(card, single_times_a_cold_call_and_a_cold_floor) {
    const fp4_row *row = bench(FP4_SINGLE, "us=5")->items;
    cr_expect_eq(row->median_us, 5 + MOCK_COLD_US);
    cr_expect_eq(row->floor_us, MOCK_READ_US + MOCK_COLD_US);
    cr_expect_str_eq(row->protocol, "single");
}

Test(card, the_sets_total_over_twice_the_cache_within_2_and_512) {
    static const int64_t caches[][2] = {{3000, 10}, {3060, 11}, {1, 2}, {1 << 30, 512}};
    for (int i = 0; i < FP4_COUNT(caches); i++) {
        mock.cache_bytes = caches[i][0];
        mock.set_count = mock.prepares = 0;
        cr_expect_eq(bench(FP4_STREAM, "us=8")->items->verdict, FP4_EXACT);
        cr_expect_eq(mock.set_count, caches[i][1]);
        cr_expect_eq(mock.prepares, 2 * caches[i][1], "once for each case in each set");
    }
}

Test(card, a_slow_kernel_moves_through_the_sets_over_its_samples) {
    bench(FP4_STREAM, "us=4000 flaw=3");
    cr_expect_eq(mock.set_count, 10);
}

Test(card, a_graph_is_long_enough_to_hide_its_launch) {
    bench(FP4_STREAM, "us=2");
    cr_expect(mock.shortest_graph >= 300 && mock.shortest_graph <= 310, "%d", mock.shortest_graph);
}

Test(card, samples_of_different_rows_alternate) {
    const fp4_row *row = bench(FP4_SINGLE, "us=3,4")->items;
    cr_expect_geq(mock.switches, row[0].samples + row[1].samples);
}

Test(card, sampling_stops_on_low_noise_or_on_the_time_limit) {
    const fp4_row *row = bench(FP4_SINGLE, "flaw=0,3")->items;
    cr_expect(row[0].samples == 10 && row[1].samples == FP4_MAX_SAMPLES);
    cr_expect_float_eq(row[1].noise, (6 - 2) / (4 + MOCK_COLD_US), 1e-9);
    mock_request->seconds = 1e-9;
    cr_expect_leq(bench(FP4_SINGLE, "flaw=3")->items->samples, 5);
}

Test(card, a_time_that_beats_the_datasheet_is_a_failure) {
    mock.peak_ops_per_s = 2048 / 4.5e-6;
    const fp4_row *row = bench(FP4_STREAM, "us=4,5")->items;
    cr_expect(row[0].verdict == FP4_FAIL && isnan(row[0].median_us) && row[1].verdict == FP4_EXACT);
    EXPECT_TEXT(row[0].note, "4 us beats the device's datasheet limit of 4.5 us");

    mock.peak_ops_per_s = 0;
    mock.peak_bytes_per_s = 612 / 7.5e-6; /* but the cache may hold 300 bytes of each set */
    row = bench(FP4_STREAM, "us=3,4")->items;
    cr_expect(row[0].verdict == FP4_FAIL && row[1].verdict == FP4_EXACT);
    row = bench(FP4_SINGLE, "us=4,5")->items;
    cr_expect(row[0].verdict == FP4_FAIL && row[1].verdict == FP4_EXACT);
}

Test(card, a_host_model_is_checked_and_not_timed) {
    mock.is_model = 1;
    mock_request->protocols = 1U << FP4_STREAM | 1U << FP4_SINGLE;
    const fp4_rows *rows = mock_sweep(SHAPE, "");
    cr_expect(rows->count == 1 && rows->items->verdict == FP4_EXACT);
    cr_expect(isnan(rows->items->median_us) && isnan(rows->items->floor_us));
}

Test(card, a_variant_without_its_device_is_skipped_with_the_reason) {
    mock.is_absent = 1;
    const fp4_row *row = bench(FP4_STREAM, "")->items;
    cr_expect_eq(row->verdict, FP4_SKIPPED);
    cr_expect_str_eq(row->note, "no mock device: the slot is empty");
}

Test(card, more_configurations_cost_no_more_allocations_or_uploads) {
    mock_sweep("128x128x64", "us=1");
    int allocations = mock.allocations, uploads = mock.uploads;
    cr_expect_eq(mock_sweep("128x128x64", "us=1,2,3,4")->count, 4);
    cr_expect(mock.allocations == allocations && mock.uploads == uploads);
}

Test(card, more_rows_than_a_batch_holds_are_all_timed) {
    mock_request->seconds = 1e-9;
    const fp4_rows *rows = bench(FP4_SINGLE, "us=1,2,3,4,5,6,7,8,50 flaw=0,1,2,4");
    cr_assert_eq(rows->count, 36);
    cr_expect_eq(rows->items[31].median_us, 8 + MOCK_COLD_US);
    cr_expect_eq(rows->items[35].median_us, 50 + MOCK_COLD_US);
}

Test(card, known_bytes_are_not_replayed_again_but_another_replay_must_agree) {
    mock_request->data = 1U << FP4_DATA_WIDE;
    cr_assert_eq(mock_sweep("64x64x2048", "us=1")->items->verdict, FP4_MODEL);
    int once = mock.replays;
    cr_expect_eq(mock_sweep("64x64x2048", "us=1,2,3")->items[2].verdict, FP4_MODEL);
    cr_expect_leq(mock.replays, once + 16);
    EXPECT_TEXT(mock_sweep("64x64x2048", "flaw=0,4")->items[1].note, "unlike the replay");
}

Test(card, a_geomean_takes_the_fastest_configuration_of_each_shape) {
    fp4_row items[5];
    static const double times[] = {9, 2, 18, 50, NAN};
    for (int i = 0; i < 5; i++)
        items[i] = (fp4_row){.shape = {.m = 1 + i / 2}, .median_us = times[i], .floor_us = 3};
    fp4_geomean *means = NULL;
    int64_t count = 0;
    cr_assert_eq(fp4_summarise(&(fp4_rows){items, 5, 5}, &means, &count, NULL), FP4_OK);
    cr_expect(count == 1 && means->shapes == 2 && means->rows == 4);
    cr_expect(fabs(means->median_us - 6) < 1e-9 && fabs(means->floor_us - 3) < 1e-9);
    free(means);
}

Test(card, fences_are_for_checks_with_guards_on_a_card_that_has_them) {
    cr_expect_eq(mock_sweep(SHAPE, "us=1")->items->verdict, FP4_EXACT);
    int plain = mock.allocations;
    mock.has_fences = 1;
    cr_expect_eq(mock_sweep(SHAPE, "us=1,2,3")->items[2].verdict, FP4_EXACT);
    cr_expect(mock.allocations == 0 && mock.fenced_allocations == plain, "none for later rows");
    mock_request->omits_guards = 1;
    mock_sweep(SHAPE, "us=1");
    cr_expect_eq(mock.fenced_allocations, 0);
    mock_request->omits_guards = 0;
    bench(FP4_STREAM, "us=50");
    cr_expect_eq(mock.fenced_allocations, 0);
}

Test(card, chained_writes_the_activations_before_each_call_and_leaves_out_that_time) {
    mock_request->protocols = 1U << FP4_CHAINED;
    mock.copy_us = 1.25;
    const fp4_row *row = mock_sweep("nvfp4-gemm 2x16x64", "us=7")->items;
    cr_assert_eq(row->verdict, FP4_EXACT, "%s", row->note);
    cr_expect_str_eq(row->protocol, "chained");
    cr_expect_float_eq(row->median_us, 7, 1e-9);
    cr_expect_float_eq(row->read_floor_us, MOCK_READ_US, 1e-9);
    cr_expect_eq(mock.calls_on_fresh_activations, mock.calls - 2, "all but the two lone calls");
    cr_expect(row->error == 1 && row->repeatable == FP4_REPEATABLE);
}

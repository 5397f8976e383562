/* The paths through the kernels that their presets do not take on `edges`. Skipped without a card.
 */
#include "tests/support/shell.h"

TestSuite(hopper_configs, .init = shell_open, .fini = shell_close);

/* `wide` data shows the order of the sums, and `special` a piece in the wrong place. */
static void expect_bit_exact(const char *variants, const char *options) {
    shell_result result = shell_run(
        "fp4lab check --variant '%s' %s --data wide,special --csv rows.csv", variants, options);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_gt(rows->count, 0, "%s", result.err);
    int passed = 0;
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++) {
        passed += row->verdict == FP4_EXACT || row->verdict == FP4_MODEL;
        if (row->verdict == FP4_BOUNDED || row->verdict == FP4_FAIL)
            cr_expect_fail("%s %s: %s", row->variant, row->config, row->note);
    }
    if (strcmp(rows->items->device, "none") == 0 || strstr(rows->items->note, "sm_90"))
        cr_skip_test("%s", rows->items->note);
    cr_expect_gt(passed, 0);
}

Test(hopper_configs, of_a_call_that_overlaps_nothing) {
    expect_bit_exact("*/hopper/*short,*/hopper/*decode,*/hopper/*preloaded",
                     "--suite edges --config overlap=0");
}

Test(hopper_configs, of_the_short_kernel) {
    expect_bit_exact("*/hopper/*short", "--shape 19x176x448,3x16x64 --all-configs");
}

Test(hopper_configs, of_the_decoding_kernel) {
    expect_bit_exact(
        "*/hopper/*decode",
        "--shape 19x272x2880,3x144x1344x2 --config tokens=8,16 --config wide=1,2 "
        "--config across=1,5 --config along=1,3 --config split=1,7 --config early=0,4");
}

Test(hopper_configs, of_the_preloading_kernel) {
    expect_bit_exact("*/hopper/*preloaded",
                     "--shape 19x304x2880 --config wide=2,3 --config across=1,2,6,12 "
                     "--config along=1,2,4 --config split=2,5,8 --config window=1,8");
}

Test(hopper_configs, of_rings_of_every_depth) {
    expect_bit_exact("*/hopper/*prefetched",
                     "--shape 19x272x2880 --config across=2 --config along=1,2 --config split=1,2 "
                     "--config stages=2,3,4,5,6,8 --config early=1,4");
}

Test(hopper_configs, of_clusters_that_multicast) {
    expect_bit_exact(
        "*/hopper/*multicast",
        "--shape 131x336x1856x2 --config tokens=64,128 --config across=1,2,4 "
        "--config along=1,2 --config split=1,2,3 --config stages=2,3 --config share=2,4");
}

/* Fewer tiles than units, a few more, and several waves. */
Test(hopper_configs, of_persistent_blocks) {
    expect_bit_exact("*mm/hopper/*stream_k,*dual/hopper/*stream_k,*/hopper/*staggered",
                     "--shape 130x400x4416,1100x2000x448,700x1104x704x2 --config across=1,2,3,4 "
                     "--config deal=0,1 --config lag=1,3");
}

Test(hopper_configs, of_weight_only_tiles) {
    expect_bit_exact("*-w4a16/hopper/*split_k",
                     "--shape 133x336x1888 --config tokens=8,48,128,256 --config across=1,2 "
                     "--config along=1,2 --config split=1,3 --config stages=0,4");
}

Test(hopper_configs, of_grouped_experts) {
    expect_bit_exact("*-moe/hopper/*grouped,*-moe/hopper/*gathering",
                     "--shape 190x352x288x5 --option top=3 --config tokens=16,64 "
                     "--config first=1,3 --config second=1,4");
}

Test(hopper_configs, of_experts_by_token) {
    expect_bit_exact("*-moe/hopper/*by_token",
                     "--shape 3x1376x2336x9 --option top=5 --config first=2,12 "
                     "--config second=1,4 --config stages=24,64");
}

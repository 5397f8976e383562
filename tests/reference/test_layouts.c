#include "tests/reference/support.h"

Test(layouts, scales_are_placed_by_the_padded_stride) {
    cr_assert_eq(fp4_layout_offset(FP4_AITER_SCALES, (fp4_extent){33, 10, 1}, 32, 0, 0), 512);
}

Test(layouts, each_byte_lands_at_its_offset_and_the_rest_is_padding) {
    fp4_random random = {1};
    for (int trial = 0; trial < 80; trial++) {
        fp4_layout layout = (fp4_layout)(trial % FP4_LAYOUT_COUNT);
        fp4_extent extent = {1 + fp4_random_below(&random, 300), 1 + fp4_random_below(&random, 20),
                             1 + fp4_random_below(&random, 3)};
        if (layout == FP4_AITER_WEIGHT)
            extent =
                (fp4_extent){16 + extent.rows % 3 * 16, 32 + extent.cols % 3 * 32, extent.batches};
        int64_t count = extent.rows * extent.cols * extent.batches, bytes = 0, padding = 0;
        FP4_REQUIRE_OK(fp4_layout_bytes(layout, extent, &bytes, &error));
        uint8_t *plain = scratch_memory(count), *back = scratch_memory(count);
        uint8_t *shuffled = scratch_memory(bytes);
        for (int64_t i = 0; i < count; i++)
            plain[i] = (uint8_t)fp4_random_below(&random, 255);
        FP4_REQUIRE_OK(fp4_layout_to(layout, extent, plain, 0xFF, shuffled, &error));
        for (int64_t i = 0, l = extent.batches; i < count; i++)
            FP4_REQUIRE(shuffled[fp4_layout_offset(layout, extent, i / l / extent.cols,
                                                   i / l % extent.cols, i % l)] == plain[i],
                        "trial %d", trial);
        for (int64_t i = 0; i < bytes; i++)
            padding += shuffled[i] == 0xFF;
        cr_assert_eq(padding, bytes - count);
        FP4_REQUIRE_OK(fp4_layout_from(layout, extent, shuffled, back, &error));
        cr_assert_arr_eq(back, plain, count);
    }
}

Test(layouts, offsets_go_past_32_bits) {
    fp4_extent extent = {1 << 20, 1 << 14, 1};
    for (fp4_layout layout = 0; layout < FP4_LAYOUT_COUNT; layout++)
        cr_assert_eq(fp4_layout_offset(layout, extent, extent.rows - 1, extent.cols - 1, 0),
                     (INT64_C(1) << 34) - 1);
}

Test(layouts, bad_names_and_extents_are_refused_with_the_cause) {
    int64_t bytes = 0;
    fp4_layout layout;
    FP4_REQUIRE_OK(fp4_layout_find("blocked", &layout, &error));
    cr_assert_eq(layout, FP4_BLOCKED);
    FP4_REQUIRE_REFUSAL(fp4_layout_find("tiled", &layout, &error), "gpumode-6d");
    FP4_REQUIRE_REFUSAL(fp4_layout_bytes(FP4_AITER_WEIGHT, (fp4_extent){16, 16, 1}, &bytes, &error),
                        "not 16x16");
    FP4_REQUIRE_REFUSAL(
        fp4_layout_bytes(FP4_BLOCKED, (fp4_extent){INT64_MAX, 4, 1}, &bytes, &error), "cannot be");
    FP4_REQUIRE_REFUSAL(fp4_layout_bytes(FP4_BLOCKED, (fp4_extent){1, 4, -1}, &bytes, &error),
                        "cannot be");
}

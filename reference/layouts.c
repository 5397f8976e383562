#include "reference/layouts.h"

#include <inttypes.h>
#include <string.h>

#include "support/line.h"
#include "support/sizes.h"

static const struct {
    const char *name;
    int row_step, col_step; /* sizes are padded to these */
    int run;                /* neighbours in a row that stay together */
} layouts[FP4_LAYOUT_COUNT] = {
    [FP4_AITER_WEIGHT] = {"aiter-weight", 16, 32, 16},
    [FP4_AITER_SCALES] = {"aiter-scales", 256, 8, 1},
    [FP4_BLOCKED] = {"blocked", 128, 4, 4},
    [FP4_GPUMODE_6D] = {"gpumode-6d", 128, 4, 1},
    [FP4_8X4] = {"8x4", 8, 4, 4},
};

const char *fp4_layout_name(fp4_layout layout) {
    return (unsigned)layout < FP4_LAYOUT_COUNT ? layouts[layout].name : "unknown";
}

fp4_status fp4_layout_find(const char *name, fp4_layout *layout, fp4_error *error) {
    for (int i = 0; i < FP4_LAYOUT_COUNT; i++) {
        if (strcmp(name, layouts[i].name) == 0) {
            *layout = (fp4_layout)i;
            return FP4_OK;
        }
    }
    fp4_line known = fp4_linef("%s", layouts[0].name);
    for (int i = 1; i < FP4_LAYOUT_COUNT; i++)
        known = fp4_linef("%s, %s", known.text, layouts[i].name);
    return fp4_fail(error, FP4_INVALID, "unknown layout '%s': the layouts are %s", name,
                    known.text);
}

static fp4_extent pad(fp4_layout layout, fp4_extent extent) {
    return (fp4_extent){fp4_round_up(extent.rows, layouts[layout].row_step),
                        fp4_round_up(extent.cols, layouts[layout].col_step), extent.batches};
}

static int extent_fits(fp4_extent extent) {
    return fp4_size_fits(extent.rows, extent.cols) &&
           fp4_size_fits(extent.rows * extent.cols, extent.batches);
}

fp4_status fp4_layout_bytes(fp4_layout layout, fp4_extent extent, int64_t *bytes,
                            fp4_error *error) {
    if ((unsigned)layout >= FP4_LAYOUT_COUNT)
        return fp4_fail(error, FP4_INVALID, "unknown layout %d", (int)layout);
    if (!extent_fits(extent) || !extent_fits(pad(layout, extent)))
        return fp4_fail(error, FP4_INVALID, "an array cannot be %" PRId64 "x%" PRId64 "x%" PRId64,
                        extent.rows, extent.cols, extent.batches);
    fp4_extent padded = pad(layout, extent);
    if (layout == FP4_AITER_WEIGHT && (padded.rows != extent.rows || padded.cols != extent.cols))
        return fp4_fail(error, FP4_INVALID,
                        "aiter-weight needs a multiple of 16 rows and of 32 bytes a row, not "
                        "%" PRId64 "x%" PRId64,
                        extent.rows, extent.cols);
    *bytes = padded.rows * padded.cols * padded.batches;
    return FP4_OK;
}

static int64_t offset_in(fp4_layout layout, fp4_extent padded, int64_t r, int64_t c, int64_t l) {
    int64_t width = padded.cols, batch = l * padded.rows * width;
    switch (layout) {
    case FP4_AITER_WEIGHT:
        return batch + r / 16 * 16 * width + c / 16 * 256 + r % 16 * 16 + c % 16;
    case FP4_AITER_SCALES:
        return batch + r / 32 * 32 * width + c / 8 * 256 + c % 4 * 64 + r % 16 * 4 + c / 4 % 2 * 2 +
               r / 16 % 2;
    case FP4_BLOCKED:
        return batch + r / 128 * 128 * width + c / 4 * 512 + r % 32 * 16 + r / 32 % 4 * 4 + c % 4;
    case FP4_8X4:
        return batch + r / 8 * 8 * width + c / 4 * 32 + r % 8 * 4 + c % 4;
    default: {
        int64_t line = (r % 32 * 4 + r / 32 % 4) * (padded.rows / 128) + r / 128;
        return ((line * 4 + c % 4) * (width / 4) + c / 4) * padded.batches + l;
    }
    }
}

int64_t fp4_layout_offset(fp4_layout layout, fp4_extent extent, int64_t row, int64_t col,
                          int64_t batch) {
    return offset_in(layout, pad(layout, extent), row, col, batch);
}

static void permute(fp4_layout layout, fp4_extent extent, int from_plain, const uint8_t *from,
                    uint8_t *to) {
    if (extent.cols == 0 || extent.batches == 0)
        return;
    fp4_extent padded = pad(layout, extent);
    int64_t run = extent.batches == 1 ? layouts[layout].run : 1;
    for (int64_t r = 0; r < extent.rows; r++) {
        for (int64_t c = 0; c < extent.cols; c += run) {
            for (int64_t l = 0; l < extent.batches; l++) {
                int64_t plain = (r * extent.cols + c) * extent.batches + l;
                int64_t shuffled = offset_in(layout, padded, r, c, l);
                memcpy(to + (from_plain ? shuffled : plain), from + (from_plain ? plain : shuffled),
                       (size_t)fp4_min(run, extent.cols - c));
            }
        }
    }
}

fp4_status fp4_layout_to(fp4_layout layout, fp4_extent extent, const uint8_t *plain,
                         uint8_t padding, uint8_t *shuffled, fp4_error *error) {
    int64_t bytes = 0;
    FP4_TRY(fp4_layout_bytes(layout, extent, &bytes, error));
    if (bytes > extent.rows * extent.cols * extent.batches)
        memset(shuffled, padding, (size_t)bytes);
    permute(layout, extent, 1, plain, shuffled);
    return FP4_OK;
}

fp4_status fp4_layout_from(fp4_layout layout, fp4_extent extent, const uint8_t *shuffled,
                           uint8_t *plain, fp4_error *error) {
    int64_t bytes = 0;
    FP4_TRY(fp4_layout_bytes(layout, extent, &bytes, error));
    permute(layout, extent, 0, shuffled, plain);
    return FP4_OK;
}

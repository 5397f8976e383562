#include "reference/sample.h"

#include <string.h>

#include "support/sizes.h"

/* Takes `wanted` of the differing outputs, evenly spaced. */
static void sample_differing(const fp4_sampling *sampling, int64_t wanted, uint8_t *marks) {
    const uint8_t *end = marks + sampling->rows * sampling->cols;
    int64_t credit = 0;
    for (uint8_t *at = marks; (at = memchr(at, FP4_DIFFERS, (size_t)(end - at))); at++) {
        credit += wanted;
        if (credit >= sampling->differing) {
            credit -= sampling->differing;
            *at = FP4_SAMPLED;
        }
    }
}

static int64_t tile_size(int64_t declared, int64_t whole) {
    return declared > 0 ? fp4_min(declared, whole) : whole;
}

void fp4_sample_outputs(const fp4_sampling *sampling, uint8_t *marks) {
    int64_t rows = sampling->rows, cols = sampling->cols;
    if (rows * cols <= sampling->budget) {
        memset(marks, FP4_SAMPLED, (size_t)(rows * cols));
        return;
    }
    int64_t wanted = fp4_min(sampling->differing, sampling->budget * 3 / 4);
    sample_differing(sampling, wanted, marks);

    int64_t height = tile_size(sampling->tile_rows, rows);
    int64_t width = tile_size(sampling->tile_cols, cols);
    int64_t tiles = fp4_divide_up(rows, height) * fp4_divide_up(cols, width);
    int64_t per_tile = fp4_max((sampling->budget - wanted) / tiles, 1);
    /* Steps of 1/p and 1/p^2, where p^3 = p + 1, spread points evenly over a square. */
    uint64_t down = 0, across = 0;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t col = 0; col < cols; col += width) {
            for (int64_t i = 0; i < per_tile; i++) {
                down += UINT64_C(0xC13FA9A902A6328F);
                across += UINT64_C(0x91E10DA5C79E7B1C);
                double r = (double)(down >> 32) * 0x1p-32 * (double)fp4_min(height, rows - row);
                double c = (double)(across >> 32) * 0x1p-32 * (double)fp4_min(width, cols - col);
                marks[(row + (int64_t)r) * cols + col + (int64_t)c] = FP4_SAMPLED;
            }
        }
    }
}

/* Gathering gpumode-6d scales into the blocked layout, in one text for every device. */
#ifndef FP4_KERNELS_STRIDED_SCALES_H
#define FP4_KERNELS_STRIDED_SCALES_H

#include "kernels/gate.h"
#include "kernels/quantizer.h"

/* A tile of the blocked layout holds 128 rows of 4 scales, a row to a word. */
enum { FP4_TILE_WORDS = 128 };

/* Padding is 0, and is not read. */
FP4_ANYWHERE uint32_t fp4_blocked_word(const fp4_strided_scales *from, uint32_t tile,
                                       uint32_t word) {
    uint32_t across = (uint32_t)(from->extent.cols + 3) / 4;
    uint32_t down = (uint32_t)(from->extent.rows + 127) / 128;
    int64_t tile_col = tile % across, tile_row = tile / across % down, batch = tile / across / down;
    int64_t line = word / 4, quarter = word % 4;
    if (tile_row * 128 + quarter * 32 + line >= from->extent.rows)
        return 0;
    const int64_t *strides = from->strides;
    int64_t first = line * strides[0] + quarter * strides[1] + tile_row * strides[2] +
                    tile_col * strides[4] + batch * strides[5];
    uint32_t bytes = 0;
    for (int i = 0; i < 4; i++)
        if (tile_col * 4 + i < from->extent.cols)
            bytes |= (uint32_t)from->start[first + i * strides[3]] << 8 * i;
    return bytes;
}

#endif

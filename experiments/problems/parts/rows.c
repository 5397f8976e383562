#include "experiments/problems/parts/rows.h"

#include <string.h>

enum { MX_BLOCK = 32, BF16_SIGN = 0x8000, OUTLIER_SPACING = 256 };

int64_t fp4_row_block_count(const fp4_drawn_row *row) {
    return row->cols / fp4_block_size(row->format);
}

void fp4_draw_codes(fp4_drawn_row *row, uint8_t mask) {
    for (int64_t i = 0; i < row->cols / 2; i += 8) {
        uint64_t codes = fp4_random_next(&row->random) & mask * UINT64_C(0x1111111111111111);
        memcpy(row->data + i, &codes, sizeof codes);
    }
}

uint8_t fp4_draw_between(fp4_drawn_row *row, int least, int most) {
    return (uint8_t)(least + fp4_random_below(&row->random, most - least + 1));
}

void fp4_draw_bell(fp4_drawn_row *row) {
    fp4_bell_draw(row->bell, &row->random, row->values, row->cols);
}

void fp4_draw_outliers(fp4_drawn_row *row) {
    fp4_draw_bell(row);
    for (int64_t first = 0; first < row->cols; first += OUTLIER_SPACING) {
        int width =
            row->cols - first < OUTLIER_SPACING ? (int)(row->cols - first) : OUTLIER_SPACING;
        uint16_t *value = row->values + first + fp4_random_below(&row->shared, width);
        *value = fp4_bf16_round(100 * fp4_bf16_value(*value));
    }
}

void fp4_draw_narrow(fp4_drawn_row *row) {
    fp4_draw_codes(row, 0xB);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++)
        row->scales[i] = fp4_e4m3_round((float)fp4_draw_between(row, 1, 16) / 16);
}

static uint8_t draw_wide_scale(fp4_drawn_row *row) {
    return row->format == FP4_MXFP4 ? fp4_draw_between(row, 107, 147)
                                    : fp4_draw_between(row, 1, 126);
}

void fp4_draw_wide(fp4_drawn_row *row) {
    fp4_draw_codes(row, 0xF);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++)
        row->scales[i] = draw_wide_scale(row);
}

/* A block that quantizes to exactly these codes, since one of them is a 4 or a 6. */
static void draw_grid_block(fp4_drawn_row *row, float scale, uint16_t *block) {
    uint16_t grid[16];
    for (uint8_t code = 0; code < 16; code++)
        grid[code] = fp4_bf16_round(fp4_e2m1_value(code) * scale);
    for (int i = 0; i < MX_BLOCK; i++)
        block[i] = grid[fp4_random_below(&row->random, 16)];
    int anchor = fp4_random_below(&row->random, MX_BLOCK);
    block[anchor] = grid[fp4_random_below(&row->random, 16) | 6];
}

void fp4_draw_wide_floats(fp4_drawn_row *row) {
    for (int64_t i = 0; i < row->cols; i += MX_BLOCK)
        draw_grid_block(row, fp4_e8m0_value(draw_wide_scale(row)), row->values + i);
}

/* Most rows lie near 1. Others lie at the two ends of the range that every kernel takes. */
static uint8_t draw_special_e8m0(fp4_drawn_row *row) {
    static const int least[] = {126, 125, 77, 127, 175, 124, 126};
    int first = least[row->index % FP4_COUNT(least)];
    return fp4_draw_between(row, first, first + 2);
}

/* Some rows have only subnormal scales, so that larger blocks cannot hide their loss. */
static uint8_t draw_special_e4m3(fp4_drawn_row *row) {
    int is_subnormal = row->index % 7 == 2 || fp4_random_below(&row->random, 4) == 0;
    return is_subnormal ? fp4_draw_between(row, 1, 7) : fp4_draw_between(row, 8, 0x2F);
}

static int is_zero_block(const fp4_drawn_row *row, int64_t block) {
    return row->index % 16 == 13 || (row->index + block) % 5 == 3;
}

/* Every midpoint with both signs, then the bf16 values next to midpoints. */
static void draw_tie_block(fp4_drawn_row *row, float scale, uint16_t *block) {
    int start = fp4_random_below(&row->random, MX_BLOCK);
    for (int i = 0; i < MX_BLOCK - 1; i++) {
        uint8_t code = (uint8_t)(i % 7);
        float midpoint = (fp4_e2m1_value(code) + fp4_e2m1_value(code + 1)) / 2;
        int step = i < 14 ? 0 : 2 * fp4_random_below(&row->random, 2) - 1;
        block[(start + i) % MX_BLOCK] =
            (uint16_t)((fp4_bf16_round(midpoint * scale) + step) | (i % 2 ? BF16_SIGN : 0));
    }
    block[(start + MX_BLOCK - 1) % MX_BLOCK] = fp4_bf16_round(6 * scale);
}

/* A maximum at either edge of the magnitudes that mx-even gives this scale, or where another
 * recipe would choose differently. */
static void draw_edge_block(fp4_drawn_row *row, float scale, uint16_t *block) {
    static const float maxima[] = {3.5F, -3.5F, 6.96875F, -6.96875F, 6.03125F, 4.03125F, 4};
    for (int i = 0; i < MX_BLOCK; i++)
        block[i] = fp4_bf16_round((float)(fp4_random_below(&row->random, 223) - 111) / 32 * scale);
    int place = fp4_random_below(&row->random, MX_BLOCK);
    block[place] =
        fp4_bf16_round(maxima[fp4_random_below(&row->random, FP4_COUNT(maxima))] * scale);
}

void fp4_draw_special_floats(fp4_drawn_row *row) {
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++) {
        uint16_t *block = row->values + i * MX_BLOCK;
        float scale = fp4_e8m0_value(draw_special_e8m0(row));
        if (is_zero_block(row, i))
            for (int j = 0; j < MX_BLOCK; j++)
                block[j] = (uint16_t)(fp4_random_next(&row->random) & BF16_SIGN);
        else if ((row->index + i) % 3 == 0)
            draw_tie_block(row, scale, block);
        else if ((row->index + i) % 3 == 1)
            draw_edge_block(row, scale, block);
        else
            draw_grid_block(row, scale, block);
    }
}

void fp4_draw_special(fp4_drawn_row *row) {
    int is_mx = row->format == FP4_MXFP4;
    fp4_draw_codes(row, 0xF);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++) {
        row->scales[i] = is_mx ? draw_special_e8m0(row) : draw_special_e4m3(row);
        if (!is_zero_block(row, i))
            continue;
        row->scales[i] = 0;
        /* Byte 0 is zero in E4M3, whatever the codes. In E8M0 it is 2^-127, so they are +-0. */
        for (int j = 0; is_mx && j < MX_BLOCK / 2; j++)
            row->data[i * MX_BLOCK / 2 + j] &= 0x88;
    }
}

void fp4_draw_special_weights(fp4_drawn_row *row) {
    fp4_draw_special(row);
    if (fp4_random_below(&row->shared, (int)row->rows) == row->index)
        row->scales[fp4_random_below(&row->random, (int)fp4_row_block_count(row))] =
            row->format == FP4_MXFP4 ? 0xFF : 0x7F;
}

#include <criterion/criterion.h>

#include "experiments/harness/data/random.h"
#include "kernels/packed_bits.h"
#include "kernels/packed_sums.h"

enum { ROWS = 64, MOST_COLS = 96, MOST_BYTES = ROWS * MOST_COLS };

typedef struct weights {
    uint8_t data[ROWS * MOST_COLS / 2], scales[ROWS * MOST_COLS / 16];
    fp4_matrix matrix;
} weights;

static void draw(weights *w, fp4_format format, int64_t cols) {
    fp4_random random = {(uint64_t)cols};
    for (size_t i = 0; i < sizeof w->data; i++)
        w->data[i] = (uint8_t)fp4_random_next(&random);
    for (size_t i = 0; i < sizeof w->scales; i++) {
        uint8_t byte = (uint8_t)(i * 37);
        w->scales[i] = format == FP4_MXFP4 || fp4_can_pack_e4m3(byte) ? byte : byte & 0x7F;
    }
    w->matrix = (fp4_matrix){format, ROWS, cols, w->data, w->scales, {FP4_UNSCALED, 0}};
}

static fp4_matrix half_of(fp4_matrix matrix, int64_t half) {
    matrix.rows /= 2;
    matrix.data += half * matrix.rows * matrix.cols / 2;
    matrix.scales += half * matrix.rows * matrix.cols / fp4_block_size(matrix.format);
    return matrix;
}

Test(packed, converts_back_exactly_when_made_a_slice_at_a_time) {
    for (int trial = 0; trial < 4; trial++) {
        fp4_format format = trial % 2 ? FP4_NVFP4 : FP4_MXFP4;
        fp4_row_order order = {trial / 2 * 32};
        int64_t cols = trial % 2 ? 80 : 96;
        weights w, back;
        uint8_t packed[MOST_BYTES];
        draw(&w, format, cols);
        for (int half = 0; half < 2; half++) {
            fp4_matrix slice = half_of(w.matrix, half);
            cr_assert_eq(fp4_pack(&slice, order, half * ROWS / 2, ROWS, packed, NULL), FP4_OK);
        }
        cr_assert_eq(fp4_unpack(&w.matrix, order, 0, ROWS, packed, back.data, back.scales, NULL),
                     FP4_OK);
        int64_t codes = ROWS * cols / 2, scales = ROWS * cols / fp4_block_size(format);
        cr_expect_arr_eq(back.data, w.data, (size_t)codes);
        cr_expect_arr_eq(back.scales, w.scales, (size_t)scales);
        cr_expect_leq(100 * fp4_packed_bytes(format, ROWS, cols), 102 * (codes + scales));
    }
}

Test(packed, a_pair_is_its_codes_times_2_to_the_minus_126_whatever_its_neighbours) {
    for (int pair = 0; pair < 4; pair++) {
        for (int byte = 0; byte < 256; byte++) {
            uint32_t others = ~fp4_pack_pair(0xFF, pair);
            uint32_t bits = fp4_packed_pair(fp4_pack_pair((uint8_t)byte, pair) | others, pair);
            cr_assert_eq(bits & 0xFFFF, fp4_bf16_round(fp4_e2m1_value(byte & 15) * 0x1p-126F));
            cr_assert_eq(bits >> 16, fp4_bf16_round(fp4_e2m1_value(byte >> 4) * 0x1p-126F));
        }
    }
}

Test(packed, a_stored_e4m3_scale_makes_its_factor) {
    for (int byte = 0; byte < 256; byte++) {
        if (!fp4_can_pack_e4m3((uint8_t)byte))
            continue;
        uint8_t stored = fp4_pack_e4m3((uint8_t)byte);
        cr_assert_eq(fp4_unpack_e4m3(stored), byte);
        float factor = fp4_bf16_value((uint16_t)(stored * FP4_NV_FACTOR_STEP + FP4_NV_FACTOR_BASE));
        float got = factor * 0x1p-126F * (1 << FP4_NV_SHIFT), want = fp4_e4m3_value((uint8_t)byte);
        cr_assert(isnan(want) ? isnan(got) : got == want, "0x%02X gives %a", byte, got);
    }
}

Test(packed, only_a_row_with_a_scale_over_2_is_shifted) {
    cr_expect_eq(fp4_row_shift((const uint8_t[]){0, 128, 120}, 3), 0);
    cr_expect_eq(fp4_row_shift((const uint8_t[]){0, 254, 120}, 3), 126);
    cr_expect(isnan(fp4_shift_factor(fp4_row_shift((const uint8_t[]){130, 255}, 2))));
    uint8_t stored = fp4_pack_e8m0(130, 2);
    float factor = fp4_bf16_value((uint16_t)(stored * FP4_MX_FACTOR_STEP + FP4_MX_FACTOR_BASE));
    cr_expect_eq(factor * 0x1p-126F * fp4_shift_factor(2), 8);
}

Test(packed, the_replayed_values_are_the_true_ones_but_for_their_shift) {
    const uint8_t data[32] = {0x71, [16] = 0x9F}, scales[2] = {140, 120};
    fp4_matrix matrix = {FP4_MXFP4, 1, 64, data, scales, {FP4_UNSCALED, 0}};
    float values[64];
    uint8_t shift = fp4_packed_shift(&matrix, 0);
    fp4_packed_values(&matrix, 0, shift, 0, 64, values);
    cr_expect(values[0] == 1 && values[1] == 12 && values[32] == -6 * 0x1p-19F);
    cr_expect_eq(fp4_packed_epilogue(values[1], shift, (fp4_tensor_scale){FP4_DIVIDES, 4}, 1),
                 6 * 0x1p13F / 4 + 1);
}

Test(packed, a_negative_nvfp4_scale_and_a_broken_strip_are_refused) {
    weights w;
    uint8_t packed[MOST_BYTES];
    fp4_error error;
    draw(&w, FP4_NVFP4, 32);
    cr_expect_eq(fp4_pack(&w.matrix, (fp4_row_order){0}, 8, 80, packed, NULL), FP4_INVALID);
    cr_expect_eq(fp4_pack(&w.matrix, (fp4_row_order){0}, 16, 64, packed, NULL), FP4_INVALID);
    w.scales[7] = 0xB8;
    cr_expect_eq(fp4_pack(&w.matrix, (fp4_row_order){0}, 0, ROWS, packed, &error), FP4_UNSUPPORTED);
    cr_expect_str_eq(error.text, "row 3 has the negative scale -1, and NVFP4's are unsigned");
}

#include "kernels/cdna4/model/matrix.h"

#include <math.h>
#include <string.h>

#include "reference/blocks.h"
#include "reference/rounding.h"

/* With tiles of `side` rows, lane l holds part l / side of K, for row l % side of A and for that
 * column of B. Its sums are of column l % side, in runs of four rows. */
static int row_of_sum(int side, int lane, int index) {
    return side == 16 ? 4 * (lane / 16) + index : 8 * (index / 4) + 4 * (lane / 32) + index % 4;
}

typedef struct scaled_block {
    int16_t doubled[32];
    double half_scale;
} scaled_block;

static void unpack_fp4(const fp4_wave_op *lane, int operand, scaled_block *block) {
    for (int i = 0; i < 16; i++) {
        block->doubled[2 * i] = (int16_t)fp4_doubled_codes[lane->operands[operand][i] & 15];
        block->doubled[2 * i + 1] = (int16_t)fp4_doubled_codes[lane->operands[operand][i] >> 4];
    }
    int scale = lane->scales[operand];
    block->half_scale = scale == 255 ? NAN : fp4_power_of_two(scale - 128);
}

/* Nearly all of the model's reads are here, and their bounds are constants. */
__attribute__((no_sanitize("address", "undefined"))) static double dot_fp4(const scaled_block *a,
                                                                           const scaled_block *b) {
    int sum = 0;
    for (int i = 0; i < 32; i++)
        sum += a->doubled[i] * b->doubled[i];
    return sum * a->half_scale * b->half_scale;
}

static void multiply_fp4(fp4_wave_op *const *lanes, int side) {
    scaled_block a[FP4_WAVE_LANES], b[FP4_WAVE_LANES];
    for (int lane = 0; lane < FP4_WAVE_LANES; lane++) {
        unpack_fp4(lanes[lane], 0, &a[lane]);
        unpack_fp4(lanes[lane], 1, &b[lane]);
    }
    for (int lane = 0; lane < FP4_WAVE_LANES; lane++) {
        for (int index = 0; index < side * side / FP4_WAVE_LANES; index++) {
            int row = row_of_sum(side, lane, index), col = lane % side;
            double sum = lanes[lane]->sums[index];
            for (int part = 0; part < FP4_WAVE_LANES; part += side)
                sum += dot_fp4(&a[part + row], &b[part + col]);
            lanes[lane]->sums[index] = (float)sum;
        }
    }
}

__attribute__((no_sanitize("address", "undefined"))) static double dot_bf16(const double *a,
                                                                            const double *b) {
    double even = 0, odd = 0;
    for (int i = 0; i < 32; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
    }
    return even + odd;
}

static void multiply_bf16(fp4_wave_op *const *lanes) {
    double values[2][16][32];
    for (int operand = 0; operand < 2; operand++)
        for (int lane = 0; lane < FP4_WAVE_LANES; lane++)
            for (int i = 0; i < 8; i++)
                values[operand][lane % 16][8 * (lane / 16) + i] = fp4_bits_float(
                    fp4_load_bits(FP4_BF16, lanes[lane]->operands[operand], i) << 16);
    for (int lane = 0; lane < FP4_WAVE_LANES; lane++)
        for (int index = 0; index < 4; index++)
            lanes[lane]->sums[index] =
                (float)(lanes[lane]->sums[index] +
                        dot_bf16(values[0][row_of_sum(16, lane, index)], values[1][lane % 16]));
}

void fp4_wave_multiply(fp4_wave_op *const lanes[FP4_WAVE_LANES]) {
    if (lanes[0]->opcode == FP4_WAVE_BF16_16X16X32)
        multiply_bf16(lanes);
    else
        multiply_fp4(lanes, lanes[0]->opcode == FP4_WAVE_FP4_16X16X128 ? 16 : 32);
}

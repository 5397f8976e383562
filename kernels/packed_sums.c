#include "kernels/packed_sums.h"

#include "kernels/packed_bits.h"

uint8_t fp4_packed_shift(const fp4_matrix *matrix, int64_t row) {
    int64_t blocks = matrix->cols / fp4_block_size(matrix->format);
    return matrix->format == FP4_MXFP4 ? fp4_row_shift(matrix->scales + row * blocks, blocks)
                                       : FP4_NV_SHIFT;
}

void fp4_packed_values(const fp4_matrix *matrix, int64_t row, uint8_t shift, int64_t first,
                       int64_t count, float *values) {
    int block = fp4_block_size(matrix->format);
    float down = 1 / fp4_shift_factor(shift), by_code[16];
    for (int64_t i = 0, at = row * matrix->cols + first; i < count; i++, at++) {
        if (i == 0 || at % block == 0) {
            float scale = fp4_scale_value(matrix->format, matrix->scales[at / block]) * down;
            for (uint8_t code = 0; code < 8; code++) {
                float value = fp4_e2m1_value(code) * scale; /* exact in bf16, unless subnormal */
                by_code[code] = scale < 0x1p-125F ? fp4_bf16_value(fp4_bf16_round(value)) : value;
                by_code[code + 8] = -by_code[code];
            }
        }
        values[i] = by_code[matrix->data[at / 2] >> at % 2 * 4 & 15];
    }
}

float fp4_packed_epilogue(float sum, uint8_t shift, fp4_tensor_scale scale, float bias) {
    float factor = scale.scaling == FP4_UNSCALED ? 1 : scale.value;
    if (scale.scaling == FP4_DIVIDES)
        factor = 1 / factor;
    return fmaf(sum, factor * fp4_shift_factor(shift), bias);
}

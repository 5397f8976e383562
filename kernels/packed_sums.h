/* What the kernels on packed weights compute, repeated on the CPU. */
#ifndef FP4_KERNELS_PACKED_SUMS_H
#define FP4_KERNELS_PACKED_SUMS_H

#include "reference/matrix.h"

FP4_BEGIN_C

/* By how many binades a row's weights come out too small, in kernels/packed_bits.h's form. */
uint8_t fp4_packed_shift(const fp4_matrix *matrix, int64_t row);

/* As fp4_matrix_values, but the bf16 values that a kernel dequantizes with that shift. */
void fp4_packed_values(const fp4_matrix *matrix, int64_t row, uint8_t shift, int64_t first,
                       int64_t count, float *values);

/* The epilogue's f32. Without a bias, give -0. */
float fp4_packed_epilogue(float sum, uint8_t shift, fp4_tensor_scale scale, float bias);

FP4_END_C
#endif

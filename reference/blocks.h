/* Reading a matrix block by block, for the loops inside the reference. */
#ifndef FP4_REFERENCE_BLOCKS_H
#define FP4_REFERENCE_BLOCKS_H

#include "reference/matrix.h"

static inline int64_t fp4_row_blocks(const fp4_matrix *matrix) {
    return matrix->format == FP4_MXFP4 ? matrix->cols / 32 : matrix->cols / 16;
}

static inline const uint8_t *fp4_row_codes(const fp4_matrix *matrix, int64_t row) {
    return matrix->data + row * (matrix->cols / 2);
}

static inline const uint8_t *fp4_row_scales(const fp4_matrix *matrix, int64_t row) {
    return matrix->scales + row * fp4_row_blocks(matrix);
}

/* fp4_scale_value of each of the 256 bytes. */
const double *fp4_scale_table(fp4_format format);

/* Twice each code's value, which makes it an integer. */
extern const int8_t fp4_doubled_codes[16];

#endif

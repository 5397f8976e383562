/* Reading a matrix block by block, for the loops inside the reference. */
#ifndef FP4_REFERENCE_BLOCKS_H
#define FP4_REFERENCE_BLOCKS_H

#include "reference/quantize.h"

static inline int64_t fp4_row_blocks(const fp4_matrix *matrix) {
    return matrix->format == FP4_MXFP4 ? matrix->cols / 32 : matrix->cols / 16;
}

static inline const uint8_t *fp4_row_codes(const fp4_matrix *matrix, int64_t row) {
    return matrix->data + row * (matrix->cols / 2);
}

static inline const uint8_t *fp4_row_scales(const fp4_matrix *matrix, int64_t row) {
    return matrix->scales + row * fp4_row_blocks(matrix);
}

/* Elements [first, first + count) in C order. */
void fp4_floats_values(const fp4_floats *floats, int64_t first, int64_t count, float *values);

/* fp4_scale_value of each of the 256 bytes. */
const double *fp4_scale_table(fp4_format format);

/* Twice each code's value, which makes it an integer. */
extern const int8_t fp4_doubled_codes[16];

/* Both values of each byte of codes, so that a pair takes one load: an initialiser of [256][2]. */
// clang-format off
#define FP4_PAIRS_WITH(high)                                                                       \
    {0, high}, {0.5F, high}, {1, high}, {1.5F, high}, {2, high}, {3, high}, {4, high}, {6, high},  \
    {-0.0F, high}, {-0.5F, high}, {-1, high}, {-1.5F, high}, {-2, high}, {-3, high}, {-4, high},   \
    {-6, high}
#define FP4_PAIRS_SIGNED(one)                                                                      \
    FP4_PAIRS_WITH(0 * (one)), FP4_PAIRS_WITH((one) / 2), FP4_PAIRS_WITH(one),                     \
    FP4_PAIRS_WITH(1.5F * (one)), FP4_PAIRS_WITH(2 * (one)), FP4_PAIRS_WITH(3 * (one)),            \
    FP4_PAIRS_WITH(4 * (one)), FP4_PAIRS_WITH(6 * (one))
#define FP4_CODE_PAIRS {FP4_PAIRS_SIGNED(1.0F), FP4_PAIRS_SIGNED(-1.0F)}
// clang-format on

/* A finite scale is significand * 2^shift of its format's least step. */
typedef struct fp4_scale_parts {
    int significand, shift;
} fp4_scale_parts;

static inline fp4_scale_parts fp4_split_scale(fp4_format format, uint8_t byte) {
    if (format == FP4_MXFP4)
        return (fp4_scale_parts){1, byte};
    int field = byte >> 3 & 15, significand = (byte & 7) + (field ? 8 : 0);
    return (fp4_scale_parts){byte & 0x80 ? -significand : significand, field ? field - 1 : 0};
}

#endif

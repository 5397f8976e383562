#include "reference/matrix.h"

#include <inttypes.h>
#include <math.h>

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "support/sizes.h"

static fp4_status validate_tensor_scale(fp4_tensor_scale scale, fp4_error *error) {
    if (scale.scaling == FP4_UNSCALED)
        return FP4_OK;
    if (scale.scaling != FP4_MULTIPLIES && scale.scaling != FP4_DIVIDES)
        return fp4_fail(error, FP4_INVALID, "unknown kind of tensor scale %d", (int)scale.scaling);
    if (!isfinite(scale.value))
        return fp4_fail(error, FP4_INVALID, "the tensor scale is %g, but must be finite",
                        (double)scale.value);
    if (scale.scaling == FP4_DIVIDES && scale.value == 0)
        return fp4_fail(error, FP4_INVALID, "the tensor scale divides, so it cannot be 0");
    return FP4_OK;
}

fp4_status fp4_matrix_validate(const fp4_matrix *matrix, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    if (matrix->format != FP4_MXFP4 && matrix->format != FP4_NVFP4)
        return fp4_fail(error, FP4_INVALID, "unknown format %d", (int)matrix->format);
    if (!fp4_size_fits(matrix->rows, matrix->cols))
        return fp4_fail(error, FP4_INVALID, "a matrix cannot be %" PRId64 "x%" PRId64, matrix->rows,
                        matrix->cols);
    int block = fp4_block_size(matrix->format);
    if (matrix->cols % block != 0)
        return fp4_fail(error, FP4_INVALID,
                        "K is %" PRId64 ", but must be a multiple of %d, the block of %s",
                        matrix->cols, block, fp4_format_name(matrix->format));
    if (matrix->rows > 0 && matrix->cols > 0 && (!matrix->data || !matrix->scales))
        return fp4_fail(error, FP4_INVALID, "the codes or the scales are missing");
    return validate_tensor_scale(matrix->tensor_scale, error);
}

static const float pairs[256][2] = FP4_CODE_PAIRS;

static void expand_16(const uint8_t *restrict codes, float scale, float *restrict values) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; i++) {
        values[2 * i] = pairs[codes[i]][0] * scale;
        values[2 * i + 1] = pairs[codes[i]][1] * scale;
    }
}

void fp4_matrix_values(const fp4_matrix *matrix, int64_t row, int64_t first, int64_t count,
                       float *values) {
    FP4_DEFAULT_FLOAT_MODE;
    const uint8_t *codes = fp4_row_codes(matrix, row), *scales = fp4_row_scales(matrix, row);
    const double *scale_values = fp4_scale_table(matrix->format);
    int block_bits = matrix->format == FP4_MXFP4 ? 5 : 4;
    for (int64_t k = first, end = first + count; k < end;) {
        float scale = (float)scale_values[scales[k >> block_bits]];
        if (k % 16 == 0 && end - k >= 16) {
            expand_16(codes + k / 2, scale, values + (k - first));
            k += 16;
        } else {
            values[k - first] = pairs[codes[k / 2]][k % 2] * scale;
            k++;
        }
    }
}

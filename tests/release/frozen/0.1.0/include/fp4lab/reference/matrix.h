/* Quantized matrices and their products, as views of memory that the caller owns. */
#ifndef FP4_REFERENCE_MATRIX_H
#define FP4_REFERENCE_MATRIX_H

#include "fp4lab/reference/formats.h"

FP4_BEGIN_C

typedef enum fp4_scaling { FP4_UNSCALED = 0, FP4_MULTIPLIES, FP4_DIVIDES } fp4_scaling;

/* One f32 for a whole tensor. Checkpoints store it in either direction, and x / g is not
 * x * (1 / g), so the direction is kept. */
typedef struct fp4_tensor_scale {
    fp4_scaling scaling;
    float value;
} fp4_tensor_scale;

/* Row-major and unpadded. `cols` is a multiple of the format's block. */
typedef struct fp4_matrix {
    fp4_format format;
    int64_t rows, cols;
    const uint8_t *data;   /* [rows, cols / 2], the even element in the low nibble */
    const uint8_t *scales; /* [rows, cols / block] */
    fp4_tensor_scale tensor_scale;
} fp4_matrix;

/* C = A B[0]^T, or when `gated`, silu(A B[0]^T) * (A B[1]^T) element by element.
 * C is row-major [a.rows, b[0].rows]. All operands have one format and one K. */
typedef struct fp4_product {
    fp4_matrix a;
    fp4_matrix b[2];
    int gated;
    fp4_dtype out_type;
} fp4_product;

/* Says what is wrong with the format, the sizes or the tensor scale, which must be finite, and not
 * zero if it divides. */
fp4_status fp4_matrix_validate(const fp4_matrix *matrix, fp4_error *error);

/* Code times block scale, rounded to f32, for `count` elements of a row from column `first`.
 * The tensor scale is left out: these are the values that a kernel multiplies. */
void fp4_matrix_values(const fp4_matrix *matrix, int64_t row, int64_t first, int64_t count,
                       float *values);

FP4_END_C
#endif

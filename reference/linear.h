/* The weight-only product: floats times FP4 weights, with a factor and a bias, rounded once. */
#ifndef FP4_REFERENCE_LINEAR_H
#define FP4_REFERENCE_LINEAR_H

#include "reference/quantize.h"
#include "reference/verdict.h"

FP4_BEGIN_C

/* A tensor scale for each band of a matrix's rows, as when q, k and v are fused. They act in the
 * direction of the matrix's own tensor scale, and take the place of its value. */
typedef struct fp4_bands {
    int64_t count; /* 0 for none */
    const float *values;
    const int64_t *ends; /* ascending, up to the number of rows; NULL for bands of equal size */
} fp4_bands;

/* C = A B^T * factor + bias, row-major [a.rows, b.rows]. NaN and Inf spread as in IEEE 754, and an
 * exact zero is +0. */
typedef struct fp4_linear {
    fp4_floats a; /* bf16, f16 or f32, never quantized; it may have no rows */
    fp4_matrix b;
    fp4_bands bands;
    fp4_floats bias; /* NULL values, or b.rows of them in bf16, f16 or f32 */
    fp4_dtype out_type;
    fp4_tensor_scale a_scale; /* a second factor, where A holds the values of a quantized matrix */
} fp4_linear;

/* Says why the operands cannot be multiplied. K is at most 2^26. The functions that return a value
 * rather than a status take only what passes. */
fp4_status fp4_linear_validate(const fp4_linear *linear, fp4_error *error);

/* An FP4 by FP4 product without a gate, in a form that can take a bias. `values` has room for A. */
fp4_status fp4_linear_of_product(const fp4_product *product, float *values, fp4_linear *linear,
                                 fp4_error *error);

/* Of one column of C. The scale is B's. */
fp4_tensor_scale fp4_linear_scale(const fp4_linear *linear, int64_t col);
float fp4_linear_bias(const fp4_linear *linear, int64_t col); /* 0 without one */

/* The definition: one output, rounded to linear->out_type. */
float fp4_linear_at(const fp4_linear *linear, int64_t row, int64_t col);

/* All outputs, with the bits of fp4_linear_at. */
fp4_status fp4_linear_gemm(const fp4_linear *linear, void *c, int threads, fp4_error *error);

/* As fp4_replay. `at` gives the f32 that the kernel rounds to the output type, so it includes the
 * epilogue's factor and bias. */
typedef struct fp4_linear_replay {
    float (*at)(const void *context, const fp4_linear *linear, int64_t row, int64_t col);
    const void *context;
    int64_t tile_rows, tile_cols;
    int unconfirmed;
} fp4_linear_replay;

/* As fp4_expected_create and fp4_judge. The other functions of verdict.h take the result too. */
fp4_status fp4_linear_expected_create(const fp4_linear *linear, int threads,
                                      fp4_expected **expected, fp4_error *error);
fp4_status fp4_linear_judge(fp4_expected *expected, const void *got,
                            const fp4_linear_replay *replay, fp4_judgement *judgement,
                            fp4_error *error);

FP4_END_C
#endif

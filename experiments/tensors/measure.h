/* Comparing loaded tensors, a piece at a time, so that no dequantized copy is ever whole. */
#ifndef FP4_EXPERIMENTS_TENSORS_MEASURE_H
#define FP4_EXPERIMENTS_TENSORS_MEASURE_H

#include "experiments/tensors/tensor.h"
#include "reference/compare.h"

/* What quantizing did to the values that were finite before and after. */
typedef struct fp4_loss {
    double squared_errors, squared_values, largest_error;
    int64_t count;
    int64_t flushed;    /* values that became zero */
    int64_t not_finite; /* the others, which are not in `count` */
    int64_t changed;    /* of them all; +0 equals -0, and NaN only NaN */
} fp4_loss;

/* Of a tensor after fp4_tensor_quantize. The sums do not depend on the number of threads. */
fp4_status fp4_tensor_loss(const fp4_tensor *tensor, int threads, fp4_loss *loss, fp4_error *error);

/* The same from one X or Q to another. It fails if their shapes disagree. */
fp4_status fp4_tensors_loss(const fp4_tensor *before, const fp4_tensor *after, int threads,
                            fp4_loss *loss, fp4_error *error);
void fp4_loss_add(fp4_loss *loss, const fp4_loss *more);
double fp4_loss_relative(const fp4_loss *loss); /* RMS error over RMS value */

/* Gives a result stored as 16-bit integers the type `meant`, and returns the type that the result
 * counts as: `meant` too if it is f32 and its values all fit. */
fp4_dtype fp4_tensor_settle_type(fp4_tensor *result, fp4_dtype meant);

typedef struct fp4_tensor_comparison {
    fp4_comparison values;
    int has_codes; /* both are Q, of one format */
    fp4_code_comparison codes;
} fp4_tensor_comparison;

/* `out_type` is NULL, or the type that the results were rounded to. Free `result->values` even if
 * this fails. */
fp4_status fp4_tensors_compare(fp4_tensor *expected, fp4_tensor *got, const fp4_dtype *out_type,
                               fp4_tensor_comparison *result, fp4_error *error);

#endif

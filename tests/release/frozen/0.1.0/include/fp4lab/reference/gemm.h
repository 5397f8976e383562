/* The exact product: sums, tensor scales and gate without error, then one rounding. */
#ifndef FP4_REFERENCE_GEMM_H
#define FP4_REFERENCE_GEMM_H

#include "fp4lab/reference/matrix.h"

FP4_BEGIN_C

/* Says why the operands cannot be multiplied. The functions that return a value rather than a
 * status take only products that pass. */
fp4_status fp4_product_validate(const fp4_product *product, fp4_error *error);

/* The definition: one output, rounded to product->out_type. */
float fp4_gemm_at(const fp4_product *product, int64_t row, int64_t col);

/* All outputs, with the bits of fp4_gemm_at. */
fp4_status fp4_gemm(const fp4_product *product, void *c, int threads, fp4_error *error);

FP4_END_C
#endif

/* The bits that a card would give for a product, without the card. */
#ifndef FP4_EXPERIMENTS_PREDICT_PREDICT_H
#define FP4_EXPERIMENTS_PREDICT_PREDICT_H

#include "reference/matrix.h"
#include "reference/tensor_core.h"

/* As fp4_gemm, but as a kernel computes it: operands widened to bf16, K ascending, one f32
 * accumulator; then the tensor scales as one f32 factor, and the kernels' gate. */
fp4_status fp4_predict(const fp4_tensor_core *core, const fp4_product *product, void *c,
                       int threads, fp4_error *error);

#endif

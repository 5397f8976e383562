/* The bits that a card would give for a product, without the card. */
#ifndef FP4_EXPERIMENTS_HARNESS_PREDICT_PREDICT_H
#define FP4_EXPERIMENTS_HARNESS_PREDICT_PREDICT_H

#include "reference/dense.h"
#include "support/progress.h"

typedef enum fp4_card_model {
    FP4_HOPPER_MODEL,   /* on operands widened to bf16 */
    FP4_BLACKWELL_MODEL /* not confirmed on a card */
} fp4_card_model;

/* As fp4_gemm, but as a kernel computes it: K ascending, one f32
 * accumulator; then the tensor scales as one f32 factor, and the kernels' gate. */
fp4_status fp4_predict(fp4_card_model model, const fp4_product *product, void *c, int threads,
                       fp4_error *error);

/* The same for either kind of product. A bias joins the factor in one fused multiply-add.
 * `progress` may be NULL. */
fp4_status fp4_predict_dense(fp4_card_model model, fp4_dense dense, void *c, int threads,
                             fp4_progress *progress, fp4_error *error);

#endif

/* What honest f32 kernels may give for a layer, stage by stage.
 *
 * The first product's envelope says which h such a kernel can round to another bf16. Those are the
 * flips. They are carried through the second product, beside that product's own envelope. */
#ifndef FP4_REFERENCE_MOE_ENVELOPE_H
#define FP4_REFERENCE_MOE_ENVELOPE_H

#include "reference/envelope.h"
#include "reference/moe.h"

typedef struct fp4_moe_leeway {
    uint8_t *can_flip; /* for each h, [T, top, I] */
    double *values;    /* y before it is rounded, [T, H] */
    /* For each token, the most that the squares of an honest kernel's errors in y add up to before
     * y is rounded. That is far less than if every output were at the edge of its interval. */
    double *budgets;
} fp4_moe_leeway;

/* `hidden` is the exact h. `leeway` starts zeroed. */
fp4_status fp4_moe_envelope(const fp4_moe *moe, const uint16_t *hidden,
                            const fp4_envelope *envelope, const fp4_moe_leeway *leeway, int threads,
                            fp4_error *error);

#endif

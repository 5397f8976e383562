/* The buffers of one call of a weight-only problem: C = A B^T factor + bias. */
#ifndef FP4_KERNELS_LINEAR_H
#define FP4_KERNELS_LINEAR_H

#include "kernels/problem.h"
#include "reference/linear.h"

FP4_BEGIN_C

/* `launch` is given a pointer to `base`. */
typedef struct fp4_linear_args {
    /* a_bf16; b[0].data and b[0].scales; `factors`, one for every 16 rows of B, or NULL; c. */
    fp4_args base;
    const uint8_t *packed; /* B again, as kernels/packed.h lays it out */
    const uint16_t *bias;  /* bf16 [n], or NULL */
    int factors_divide;
} fp4_linear_args;

/* The operands of a call whose buffers are the host's. A variant's `replay_operands` is given such
 * an fp4_linear, in which each band is 16 rows. */
fp4_linear fp4_linear_operands(const fp4_task *task, const fp4_linear_args *args);

FP4_END_C
#endif

/* The buffers of one call of a mixture-of-experts layer. Its shape is T tokens in `m`, I in `n`, H
 * in `k` and E experts in `l`. */
#ifndef FP4_KERNELS_MOE_H
#define FP4_KERNELS_MOE_H

#include "kernels/problem.h"

FP4_BEGIN_C

/* One matrix of every expert. */
typedef struct fp4_expert_stack {
    const uint8_t *packed; /* as one matrix (kernels/packed.h); gate and up rows alternate */
    const float *factors;  /* [E, 2] for gate and up, or else [E]; or NULL */
    const uint16_t *bias;  /* bf16 [E, rows], in the checkpoint's order; or NULL */
} fp4_expert_stack;

/* `launch` is given a pointer to `base`. */
typedef struct fp4_moe_args {
    /* x is a_bf16 [T, H], and y is c [T, H]. b[0] and b[1] are the two stacks, plain. */
    fp4_args base;
    const void *ids;             /* int32 [T, top] */
    const void *routing_weights; /* f32 [T, top] */
    fp4_expert_stack first, second;
    int ids_are_int64, routing_weights_are_bf16;
    int factors_divide;
    int interleaved; /* the checkpoint's gate and up rows alternate, and are not two halves */
    float limit;     /* of the activation; INFINITY for none */
} fp4_moe_args;

FP4_END_C
#endif

/* How NVIDIA's matrix units add products to an f32 accumulator, to the bit. */
#ifndef FP4_REFERENCE_TENSOR_CORE_H
#define FP4_REFERENCE_TENSOR_CORE_H

#include "fp4lab/reference/matrix.h"

FP4_BEGIN_C

typedef struct fp4_tensor_core {
    int group;         /* products added in one step */
    int fraction_bits; /* kept below the largest exponent of a step */
} fp4_tensor_core;

extern const fp4_tensor_core fp4_hopper_core; /* bf16 and f16, mma.sync and wgmma */
extern const fp4_tensor_core fp4_ampere_core; /* from the literature; not confirmed on a card */

/* The definition: `sum` plus the products of one group. */
float fp4_tensor_core_step(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                           const float *a, const float *b);

/* sum + a[0] b[0] + ... + a[count-1] b[count-1], a group at a time in ascending order. The values
 * are representable in `operand_type`, bf16 or f16; `count` is a multiple of the group. */
float fp4_tensor_core_dot(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                          const float *a, const float *b, int64_t count);

/* A row of `a` times a row of `b`, without the tensor scales, as Blackwell's FP4 instructions sum
 * it with K ascending. From the literature; not confirmed on a card. */
float fp4_blackwell_dot(const fp4_matrix *a, int64_t row, const fp4_matrix *b, int64_t col);

/* One such instruction: K is 64, and `b` has at most 256 rows. Adds to sums[a->rows, b->rows]. */
void fp4_blackwell_multiply(const fp4_matrix *a, const fp4_matrix *b, float *sums);

FP4_END_C
#endif

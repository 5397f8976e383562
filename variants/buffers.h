/* The extents and layouts that the problems' tables of buffers share. */
#ifndef FP4_VARIANTS_BUFFERS_H
#define FP4_VARIANTS_BUFFERS_H

#include "kernels/descriptor.h"
#include "kernels/variant.h"

/* A is [M, K], a B is [N, K] and C is [M, N], each in L batches. */
fp4_extent fp4_a_values(const fp4_instance *instance);
fp4_extent fp4_a_codes(const fp4_instance *instance);
fp4_extent fp4_a_scales(const fp4_instance *instance);
fp4_extent fp4_b_codes(const fp4_instance *instance);
fp4_extent fp4_b_scales(const fp4_instance *instance);
fp4_extent fp4_c_values(const fp4_instance *instance);
fp4_extent fp4_one_per_product(const fp4_instance *instance);

extern const fp4_buffer_layout fp4_as_aiter_weight, fp4_as_aiter_scales, fp4_as_blocked;

/* Rows of a table. `prefix` starts the names of an operand's files. */
// clang-format off
#define FP4_BF16_A {FP4_ARG(a_bf16), FP4_ACTIVATION, FP4_READS_A, FP4_HOLDS_BF16, fp4_a_values, .file = "a"}
#define FP4_C {FP4_ARG(c), FP4_OUTPUT, 0, FP4_HOLDS_OUT_TYPE, fp4_c_values, .file = "c"}

#define FP4_PLAIN_B(i, prefix)                                                                     \
    {FP4_ARG(b[i].data), FP4_WEIGHT, FP4_READS_PLAIN_B, FP4_HOLDS_BYTES, fp4_b_codes,              \
     .file = prefix ".data"},                                                                      \
    {FP4_ARG(b[i].scales), FP4_WEIGHT, FP4_READS_PLAIN_B, FP4_HOLDS_BYTES, fp4_b_scales,           \
     .file = prefix ".scales"}

#define FP4_NVFP4_A                                                                                \
    {FP4_ARG(a.data), FP4_ACTIVATION, FP4_READS_A, FP4_HOLDS_BYTES, fp4_a_codes,                   \
     .file = "a.data"},                                                                            \
    {FP4_ARG(a.scales), FP4_ACTIVATION, FP4_READS_A, FP4_HOLDS_BYTES, fp4_a_scales,                \
     .file = "a.scales"},                                                                          \
    {FP4_ARG(a.shuffled_scales), FP4_ACTIVATION, FP4_READS_SHUFFLED_A, FP4_HOLDS_BYTES,            \
     fp4_a_scales, .layout = &fp4_as_blocked, .source = offsetof(fp4_args, a.scales)}

#define FP4_NVFP4_B(i, prefix)                                                                     \
    FP4_PLAIN_B(i, prefix),                                                                        \
    {FP4_ARG(b[i].shuffled_scales), FP4_WEIGHT, FP4_READS_SHUFFLED_B, FP4_HOLDS_BYTES,             \
     fp4_b_scales, .layout = &fp4_as_blocked, .source = offsetof(fp4_args, b[i].scales)}

/* They hold A's tensor scale too, which is as new as A. */
#define FP4_NVFP4_FACTORS                                                                          \
    {FP4_ARG(factors), FP4_ACTIVATION, 0, FP4_HOLDS_F32, fp4_one_per_product, .is_optional = 1,    \
     .alignment = sizeof(float)}
// clang-format on

#endif

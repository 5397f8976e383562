/* All of the descriptors of mxfp4-w4a16 and nvfp4-w4a16 that does not depend on the format. */
#ifndef FP4_VARIANTS_WEIGHT_ONLY_H
#define FP4_VARIANTS_WEIGHT_ONLY_H

#include "kernels/linear.h"
#include "variants/buffers.h"

fp4_extent fp4_one_per_strip(const fp4_instance *instance);
fp4_extent fp4_one_per_column(const fp4_instance *instance);

extern const fp4_buffer_layout fp4_as_packed;

// clang-format off
#define FP4_INVARIANT_OPTION                                                                       \
    {"invariant", "1 asks that a token's bits do not depend on the rest of the call", .most = 1}

#define FP4_WEIGHT_ONLY_BUFFERS                                                                    \
    FP4_BF16_A,                                                                                    \
    FP4_PLAIN_B(0, "b"),                                                                           \
    {FP4_ARG_OF(fp4_linear_args, packed), FP4_WEIGHT, FP4_READS_PACKED_B, FP4_HOLDS_BYTES,         \
     fp4_b_codes, .layout = &fp4_as_packed},                                                       \
    {FP4_ARG(factors), FP4_WEIGHT, 0, FP4_HOLDS_F32, fp4_one_per_strip, .is_optional = 1,          \
     .alignment = sizeof(float)},                                                                  \
    {FP4_ARG_OF(fp4_linear_args, bias), FP4_WEIGHT, 0, FP4_HOLDS_BF16, fp4_one_per_column,         \
     .file = "bias", .is_optional = 1},                                                            \
    FP4_C
// clang-format on

#endif

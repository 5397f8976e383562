/* The tensor-core model with a group's products side by side. */
#ifndef FP4_REFERENCE_SIMD_TENSOR_CORE_LOOP_H
#define FP4_REFERENCE_SIMD_TENSOR_CORE_LOOP_H

#include "reference/simd/vectors.h"
#include "reference/tensor_step.h"

enum { NOT_FINITE = 1024 }; /* as an exponent */

INLINE int top_exponent(const float *a, const float *b, int least, int group) {
    int top = FP4_LEAST_STEP_EXPONENT;
    for (int i = 0; i < group; i++) {
        int32_t x = (int32_t)(fp4_float_bits(a[i]) & INT32_MAX);
        int32_t y = (int32_t)(fp4_float_bits(b[i]) & INT32_MAX);
        int exponent = fp4_operand_exponent(a[i], least) + fp4_operand_exponent(b[i], least);
        exponent -= (x < y ? x : y) == 0 ? NOT_FINITE : 0;
        exponent += (x > y ? x : y) >= 0x7F800000 ? 4 * NOT_FINITE : 0;
        top = exponent > top ? exponent : top;
    }
    return top;
}

/* With up to 25 fraction bits a product is under 2^27 units, so 16 of them add up in 32 bits. */
INLINE float dot_in_groups(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                           const float *a, const float *b, int64_t count, int group) {
    int least = fp4_dtype_encoding(operand_type).least_exponent, kept = core->fraction_bits;
    for (int64_t k = 0; k < count; k += group) {
        int top = top_exponent(a + k, b + k, least, group), of_sum = fp4_sum_exponent(sum);
        if (top >= NOT_FINITE || of_sum > 127) {
            sum = fp4_tensor_core_step(core, operand_type, sum, a + k, b + k);
            continue;
        }
        top = of_sum > top ? of_sum : top;
        double to_units = fp4_power_of_two(kept - top);
        int32_t units = 0;
        for (int i = 0; i < group; i++)
            units += (int32_t)((double)a[k + i] * b[k + i] * to_units);
        int64_t total = units + (int64_t)(sum * to_units);
        sum = fp4_truncate_to_f32((double)total * fp4_power_of_two(top - kept));
    }
    return sum;
}

static TARGET float tensor_core_dot(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                                    const float *a, const float *b, int64_t count) {
    if (core->fraction_bits <= 25 && core->group == 16)
        return dot_in_groups(core, operand_type, sum, a, b, count, 16);
    if (core->fraction_bits <= 25 && core->group == 8)
        return dot_in_groups(core, operand_type, sum, a, b, count, 8);
    for (int64_t k = 0; k < count; k += core->group)
        sum = fp4_tensor_core_step(core, operand_type, sum, a + k, b + k);
    return sum;
}

#endif

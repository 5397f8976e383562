#include "reference/tensor_core.h"

#include <math.h>

#include "reference/float_mode.h"
#include "reference/simd.h"
#include "reference/tensor_step.h"

const fp4_tensor_core fp4_hopper_core = {16, 25};
const fp4_tensor_core fp4_ampere_core = {8, 24};

/* With a NaN or Inf among them, the finite terms do not matter, and f64 adds as the unit does. */
static float add_non_finite(float sum, const float *a, const float *b, int count) {
    double total = sum;
    for (int i = 0; i < count; i++)
        total += (double)a[i] * b[i];
    return (float)total;
}

static float take_step(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                       const float *a, const float *b) {
    int least = fp4_dtype_encoding(operand_type).least_exponent, top = fp4_sum_exponent(sum);
    int finite = isfinite(sum);
    for (int i = 0; i < core->group; i++) {
        finite = finite && isfinite(a[i]) && isfinite(b[i]);
        int exponent = fp4_operand_exponent(a[i], least) + fp4_operand_exponent(b[i], least);
        if (a[i] != 0 && b[i] != 0 && exponent > top)
            top = exponent;
    }
    if (!finite)
        return add_non_finite(sum, a, b, core->group);
    double to_units = fp4_power_of_two(core->fraction_bits - top);
    int64_t units = (int64_t)(sum * to_units);
    for (int i = 0; i < core->group; i++)
        units += (int64_t)((double)a[i] * b[i] * to_units);
    return fp4_truncate_to_f32((double)units * fp4_power_of_two(top - core->fraction_bits));
}

float fp4_tensor_core_step(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                           const float *a, const float *b) {
    FP4_DEFAULT_FLOAT_MODE;
    return fp4_pinned(take_step(core, operand_type, fp4_pinned(sum), a, b));
}

float fp4_tensor_core_dot(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                          const float *a, const float *b, int64_t count) {
    FP4_DEFAULT_FLOAT_MODE;
    return fp4_simd_best()->tensor_core_dot(core, operand_type, sum, a, b, count);
}

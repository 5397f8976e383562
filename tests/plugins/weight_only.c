/* A weight-only kernel that sums in f32, in one part of K or two. It accepts invariant=1, which is
 * a false claim unless `halves` is 0. */
#include <math.h>
#include <string.h>

#include "kernels/linear.h"
#include "kernels/packed.h"
#include "kernels/variant.h"

enum { NEVER, FOR_FEW_TOKENS, PAST_A_TILE, UNDER_CONSTANT_WEIGHTS };
enum { NO_BIAS = 1, WRONG_DIRECTION, FIRST_FACTOR_ONLY, SEVEN_BITS, RESTLESS };

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)error;
    plan->details[0] = config->values[0];
    plan->details[1] = config->values[1];
    plan->workspace_bytes = plan->task.shape.n * plan->task.shape.k;
    return FP4_OK;
}

static float replay(const fp4_plan *plan, const void *operands, int64_t row, int64_t col) {
    const fp4_linear *linear = operands;
    const int takes_halves[] = {[FOR_FEW_TOKENS] = plan->task.shape.m <= 16,
                                [PAST_A_TILE] = row >= 64,
                                [UNDER_CONSTANT_WEIGHTS] = plan->task.constant_weights};
    const uint16_t *a = (const uint16_t *)linear->a.values + row * linear->a.cols;
    float sums[2] = {0, 0}, b[16];
    for (int64_t first = 0; first < linear->b.cols; first += 16) {
        fp4_matrix_values(&linear->b, col, first, 16, b);
        for (int i = 0; i < 16; i++)
            sums[takes_halves[plan->details[0]] && 2 * first >= linear->b.cols] +=
                fp4_bf16_value(a[first + i] & (plan->details[1] == SEVEN_BITS ? 0xFFFE : 0xFFFF)) *
                b[i];
    }
    fp4_tensor_scale scale = fp4_linear_scale(linear, col);
    float factor = scale.scaling == FP4_DIVIDES ? 1 / scale.value : scale.value;
    return fmaf(sums[0] + sums[1], scale.scaling ? factor : 1, fp4_linear_bias(linear, col));
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    fp4_linear_args seen = *(const fp4_linear_args *)args;
    uint8_t *data = args->workspace, *scales = data + shape.n * shape.k / 2;
    seen.base.b[0] = (fp4_operand){.data = data, .scales = scales};
    seen.bias = plan->details[1] == NO_BIAS ? NULL : seen.bias;
    seen.factors_divide ^= plan->details[1] == WRONG_DIRECTION;
    fp4_linear linear = fp4_linear_operands(&plan->task, &seen);
    if (plan->details[1] == FIRST_FACTOR_ONLY && linear.bands.count)
        linear.bands.count = 1;
    FP4_TRY(
        fp4_unpack(&linear.b, (fp4_row_order){0}, 0, shape.n, seen.packed, data, scales, error));
    for (int64_t i = 0; i < shape.m * shape.n; i++)
        fp4_store(FP4_BF16, args->c, i, replay(plan, &linear, i / shape.n, i % shape.n));
    static unsigned calls;
    *(uint16_t *)args->c ^= plan->details[1] == RESTLESS ? calls++ % 8 : 0;
    return FP4_OK;
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-w4a16/cpu/in_f32",
    .parameters = {{"halves", "when K is summed in two parts", NEVER, 4, {0, 1, 2, 3}},
                   {"fault", "0 for none", 0, 6, {0, 1, 2, 3, 4, 5}}},
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_PACKED_B,
    .replay_operands = replay,
};

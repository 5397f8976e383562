#include "reference/moe/parts.h"

#include <inttypes.h>
#include <string.h>

#include "support/mapping.h"
#include "support/sizes.h"

static const char *const activation_names[] = {"silu", "gpt-oss", "relu2"};

const char *fp4_activation_name(fp4_activation activation) {
    return (unsigned)activation <= FP4_RELU2 ? activation_names[activation] : "unknown";
}

fp4_status fp4_activation_find(const char *name, fp4_activation *activation, fp4_error *error) {
    for (*activation = FP4_SILU; *activation <= FP4_RELU2; ++*activation)
        if (strcmp(name, activation_names[*activation]) == 0)
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "unknown activation '%s': give silu, gpt-oss or relu2",
                    name);
}

fp4_tensor_scale fp4_expert_scale(const fp4_moe *moe, const fp4_experts *stack, int64_t expert,
                                  int64_t row) {
    fp4_tensor_scale scale = stack->matrix.tensor_scale;
    int is_up = moe->interleaved ? row % 2 == 1 : row >= fp4_moe_width(moe);
    if (stack->scales)
        scale.value = stack->scales[expert * stack->bands + (stack->bands == 2 && is_up)];
    return scale;
}

static fp4_linear rows_of(const fp4_experts *stack, int64_t first, int64_t count, fp4_floats a) {
    fp4_linear linear = {.a = a, .b = stack->matrix, .out_type = FP4_F32};
    linear.b.rows = count;
    linear.b.data += first * linear.b.cols / 2;
    linear.b.scales += first * linear.b.cols / fp4_block_size(linear.b.format);
    const char *bias = stack->bias.values;
    if (bias)
        linear.bias = (fp4_floats){stack->bias.type, 1, count,
                                   bias + first * fp4_dtype_size(stack->bias.type)};
    return linear;
}

fp4_linear fp4_expert_row(const fp4_moe *moe, const fp4_experts *stack, int64_t expert, int64_t row,
                          fp4_floats a) {
    fp4_linear linear = rows_of(stack, expert * fp4_expert_rows(moe, stack) + row, 1, a);
    linear.b.tensor_scale = fp4_expert_scale(moe, stack, expert, row);
    return linear;
}

fp4_linear fp4_expert_product(const fp4_moe *moe, const fp4_experts *stack, int64_t expert,
                              fp4_floats a, float *scales) {
    int64_t rows = fp4_expert_rows(moe, stack);
    fp4_linear linear = rows_of(stack, expert * rows, rows, a);
    for (int64_t row = 0; stack->scales && row < rows; row++)
        scales[row] = fp4_expert_scale(moe, stack, expert, row).value;
    if (stack->scales)
        linear.bands = (fp4_bands){.count = rows, .values = scales};
    return linear;
}

static fp4_status validate_stack(const fp4_moe *moe, const fp4_experts *stack, int64_t rows,
                                 int most_bands, fp4_error *error) {
    const fp4_matrix *matrix = &stack->matrix;
    const fp4_floats *bias = &stack->bias;
    if (stack->scales && (stack->bands < 1 || stack->bands > most_bands))
        return fp4_fail(error, FP4_INVALID, "an expert has %d tensor scales, but can have %s",
                        stack->bands, most_bands == 1 ? "only one" : "one or two");
    if (matrix->rows % moe->experts != 0 || matrix->rows / moe->experts != rows)
        return fp4_fail(error, FP4_INVALID,
                        "it has %" PRId64 " rows, but %s with H = %" PRId64 " and I = %" PRId64
                        " needs %" PRId64 " for each of %" PRId64 " experts",
                        matrix->rows, fp4_activation_name(moe->activation), moe->x.cols,
                        fp4_moe_width(moe), rows, moe->experts);
    if (bias->values && (bias->rows != moe->experts || bias->cols != rows))
        return fp4_fail(error, FP4_INVALID,
                        "the bias is %" PRId64 "x%" PRId64 ", but must be %" PRId64 "x%" PRId64,
                        bias->rows, bias->cols, moe->experts, rows);
    fp4_linear all = {
        .a = {.cols = matrix->cols},
        .b = *matrix,
        .bands = {stack->scales ? moe->experts * stack->bands : 0, stack->scales, NULL},
        .bias = {bias->type, 1, matrix->rows, bias->values}};
    return fp4_linear_validate(&all, error);
}

static fp4_status validate_routing(const fp4_moe *moe, fp4_error *error) {
    if (moe->top < 1 || moe->top > FP4_MAX_TOP)
        return fp4_fail(error, FP4_INVALID, "a token has %" PRId64 " experts, but may have 1 to %d",
                        moe->top, FP4_MAX_TOP);
    if (moe->x.rows > 0 && (!moe->ids || !moe->weights))
        return fp4_fail(error, FP4_INVALID, "the ids or the routing weights are missing");
    for (int64_t i = 0; i < moe->x.rows * moe->top; i++)
        if (moe->ids[i] < -1 || moe->ids[i] >= moe->experts)
            return fp4_fail(error, FP4_INVALID,
                            "token %" PRId64 " has the id %d, but ids are -1 or 0 to %" PRId64,
                            i / moe->top, (int)moe->ids[i], moe->experts - 1);
    return FP4_OK;
}

static fp4_status validate_activation(const fp4_moe *moe, fp4_error *error) {
    if ((unsigned)moe->activation > FP4_RELU2)
        return fp4_fail(error, FP4_INVALID, "unknown activation %d", (int)moe->activation);
    if (!(moe->limit >= 0))
        return fp4_fail(error, FP4_INVALID, "the limit is %g, but must be positive",
                        (double)moe->limit);
    if (!fp4_moe_is_gated(moe) && (moe->interleaved || isfinite(fp4_moe_limit(moe))))
        return fp4_fail(error, FP4_INVALID, "relu2 has no %s",
                        moe->interleaved ? "gate rows to interleave" : "limit");
    return FP4_OK;
}

fp4_status fp4_moe_validate(const fp4_moe *moe, fp4_error *error) {
    const fp4_floats *x = &moe->x;
    int64_t width = fp4_moe_width(moe);
    int sides = 1 + fp4_moe_is_gated(moe);
    FP4_TRY(validate_activation(moe, error));
    if ((unsigned)x->type > FP4_F32 || (unsigned)moe->out_type > FP4_F32)
        return fp4_fail(error, FP4_INVALID, "x and y are bf16, f16 or f32");
    if (moe->experts < 1 || moe->experts > INT32_MAX || x->cols < 1 || width < 1 ||
        !fp4_size_fits(x->rows, x->cols) || !fp4_size_fits(FP4_MAX_TOP, width) ||
        !fp4_size_fits(x->rows, FP4_MAX_TOP * width))
        return fp4_fail(error, FP4_INVALID,
                        "a layer cannot have %" PRId64 " tokens, I = %" PRId64 ", H = %" PRId64
                        " and %" PRId64 " experts",
                        x->rows, width, x->cols, moe->experts);
    if (x->rows > 0 && !x->values)
        return fp4_fail(error, FP4_INVALID, "the values of x are missing");
    if (x->cols != moe->gate_up.matrix.cols)
        return fp4_fail(error, FP4_INVALID, "H is %" PRId64 " in x, but %" PRId64 " in gate-up",
                        x->cols, moe->gate_up.matrix.cols);
    FP4_TRY(fp4_about("gate-up", validate_stack(moe, &moe->gate_up, sides * width, sides, error),
                      error));
    FP4_TRY(fp4_about("down", validate_stack(moe, &moe->down, x->cols, 1, error), error));
    return validate_routing(moe, error);
}

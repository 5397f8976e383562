/* One token of a layer, as a kernel with a fault computes it. */

#include "reference/linear_sums.h"
#include "reference/moe/fault.h"
#include "reference/moe/parts.h"
#include "support/pool.h"

typedef struct replay {
    const fp4_moe *moe;
    const fp4_moe_fault *fault;
    int64_t expert;
    float *input, *scales;
    fp4_estimate *sums;
} replay;

static double rounded(const fp4_moe *moe, const fp4_moe_fault *fault, fp4_moe_rounding step,
                      double value) {
    if (!(fault->roundings >> step & 1))
        return value;
    return fp4_round_and_move(moe->out_type == FP4_F16 ? FP4_F16 : FP4_BF16, value, 0);
}

static double truncated(fp4_dtype type, double value) {
    double nearest = fp4_round_and_move(type, value, 0);
    return fabs(nearest) > fabs(value) ? fp4_round_and_move(type, value, value > 0 ? -1 : 1)
                                       : nearest;
}

static int stack_has(const replay *run, const fp4_experts *stack, fp4_moe_fault_kind kind) {
    return run->fault->kind == kind &&
           run->fault->stacks & (stack == &run->moe->down ? FP4_MOE_DOWN : FP4_MOE_GATE_UP);
}

/* The product as it would be read from the expert that gives this part of it. */
static fp4_linear source_of(const replay *run, const fp4_experts *stack, fp4_moe_fault_kind part) {
    int64_t expert = run->expert, shift = (int64_t)run->fault->value, count = run->moe->experts;
    if (stack_has(run, stack, part) || stack_has(run, stack, FP4_MOE_OTHERS_ALL))
        expert = shift ? (expert + shift + count) % count : 0;
    fp4_floats input = {FP4_F32, 1, stack->matrix.cols, run->input};
    return fp4_expert_product(run->moe, stack, expert, input, run->scales);
}

/* The rows of gate and up that the kernel takes for a column of h. */
static fp4_gate_rows rows_taken(const replay *run, int64_t col) {
    fp4_moe_fault_kind kind = run->fault->kind;
    fp4_moe seen = *run->moe;
    if (kind == FP4_MOE_OTHER_ORDER || kind == FP4_MOE_OTHER_ORDER_SWAPPED)
        seen.interleaved = !seen.interleaved;
    fp4_gate_rows rows = fp4_moe_gate_rows(&seen, col);
    int swaps = kind == FP4_MOE_SWAPS_SIDES || kind == FP4_MOE_OTHER_ORDER_SWAPPED;
    return swaps ? (fp4_gate_rows){.gate = rows.up, .up = rows.gate} : rows;
}

/* A row that has the tensor scale which the kernel gives to this one. */
static int64_t row_of_scale(const replay *run, int64_t row) {
    if (run->fault->kind == FP4_MOE_GATE_SCALE_FOR_UP)
        return 0;
    if (run->fault->kind > FP4_MOE_OTHER_ORDER_SWAPPED || run->fault->value == 0)
        return row;
    int64_t width = fp4_moe_width(run->moe);
    int is_gate = rows_taken(run, row / 2).gate == row || rows_taken(run, row % width).gate == row;
    fp4_gate_rows own = fp4_moe_gate_rows(run->moe, 0);
    return is_gate ? own.gate : own.up;
}

static double factor_of(const replay *run, const fp4_experts *stack, const fp4_linear *scaled,
                        int64_t row) {
    double factor =
        fp4_linear_factor(scaled, stack == &run->moe->down ? row : row_of_scale(run, row)).value;
    return stack_has(run, stack, FP4_MOE_SCALE_POWER) ? pow(factor, run->fault->value) : factor;
}

static double bias_of(const replay *run, const fp4_experts *stack, const fp4_linear *biased,
                      int64_t row) {
    int64_t width = fp4_moe_width(run->moe);
    if (run->fault->kind == FP4_MOE_BIAS_IN_OTHER_ORDER && stack != &run->moe->down &&
        fp4_moe_is_gated(run->moe))
        row = run->moe->interleaved ? row % 2 * width + row / 2 : row % width * 2 + row / width;
    double bias = fp4_linear_bias(biased, row);
    return stack_has(run, stack, FP4_MOE_BIAS_TIMES) ? bias * run->fault->value : bias;
}

/* From run->input to run->sums. */
static fp4_status multiply(const replay *run, const fp4_experts *stack, fp4_error *error) {
    int is_down = stack == &run->moe->down;
    for (int64_t k = 0; stack_has(run, stack, FP4_MOE_SWAPS_NIBBLES) && k < stack->matrix.cols;
         k += 2) {
        float even = run->input[k];
        run->input[k] = run->input[k + 1];
        run->input[k + 1] = even;
    }
    fp4_linear codes = source_of(run, stack, FP4_MOE_OTHERS_ALL);
    fp4_linear plain = {.a = codes.a, .b = codes.b};
    plain.b.scales = source_of(run, stack, FP4_MOE_OTHERS_BLOCK_SCALES).b.scales;
    plain.b.tensor_scale.scaling = FP4_UNSCALED;
    FP4_TRY(fp4_linear_estimates(&plain, run->sums, 1, error));
    fp4_linear biased = source_of(run, stack, FP4_MOE_OTHERS_BIAS);
    fp4_linear scaled = source_of(run, stack, FP4_MOE_OTHERS_TENSOR_SCALE); /* last, for `scales` */
    for (int64_t row = 0; row < plain.b.rows; row++) {
        double factor = factor_of(run, stack, &scaled, row);
        double bias = bias_of(run, stack, &biased, row);
        double value =
            rounded(run->moe, run->fault,
                    is_down ? FP4_ROUNDS_BEFORE_SECOND_BIAS : FP4_ROUNDS_BEFORE_FIRST_BIAS,
                    run->sums[row].value * factor);
        value += stack_has(run, stack, FP4_MOE_BIAS_SCALED) ? bias * factor : bias;
        run->sums[row].value =
            rounded(run->moe, run->fault,
                    is_down ? FP4_ROUNDS_EACH_EXPERT : FP4_ROUNDS_FIRST_PRODUCT, value);
    }
    return FP4_OK;
}

/* As PyTorch's operators round, one after another. */
static double step(const replay *run, double value) {
    return rounded(run->moe, run->fault, FP4_ROUNDS_IN_ACTIVATION, value);
}

static double bend(const replay *run, fp4_curve curve, double x) {
    switch (curve) {
    case FP4_ALPHA_CURVE:
        return x * step(run, 1 / (1 + exp(-step(run, FP4_GPT_OSS_ALPHA * x))));
    case FP4_GELU_CURVE:
        return x * erfc(-x / sqrt(2)) / 2;
    case FP4_TANH_GELU_CURVE:
        return x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2;
    case FP4_RELU_CURVE:
        return x < 0 ? 0 : x;
    case FP4_RELU2_CURVE:
        return x < 0 ? 0 : x * x;
    case FP4_SQUARE_CURVE:
        return x * x;
    default:
        return fp4_silu(x);
    }
}

static double clamp(double x, double limit, int above, int below) {
    if (above && x > limit)
        return limit;
    return below && x < -limit ? -limit : x;
}

static double activate(const replay *run, double gate, double up) {
    static const fp4_curve own[] = {FP4_SILU_CURVE, FP4_ALPHA_CURVE, FP4_RELU2_CURVE};
    const fp4_moe *moe = run->moe;
    fp4_other_activation other = run->fault->activation;
    fp4_curve curve = other.curve ? other.curve : own[moe->activation];
    if (!fp4_moe_is_gated(moe))
        return bend(run, curve, up);
    double limit = other.limit != 0 ? other.limit : fp4_moe_limit(moe);
    int bounds = (FP4_GATE_ABOVE | FP4_UP_ABOVE | FP4_UP_BELOW) ^ other.toggled;
    gate = clamp(gate, limit, bounds & FP4_GATE_ABOVE, bounds & FP4_GATE_BELOW);
    up = clamp(up, limit, bounds & FP4_UP_ABOVE, bounds & FP4_UP_BELOW);
    if (other.one ? other.one > 0 : moe->activation == FP4_GPT_OSS)
        up = step(run, up + 1);
    return step(run, bend(run, curve, gate)) * up;
}

/* From run->sums to run->input. */
static void find_hidden(const replay *run) {
    for (int64_t col = 0; col < fp4_moe_width(run->moe); col++) {
        fp4_gate_rows rows = rows_taken(run, col);
        double h = activate(run, run->sums[rows.gate].value, run->sums[rows.up].value);
        if (run->fault->roundings >> FP4_TRUNCATES_HIDDEN & 1)
            h = truncated(FP4_BF16, h);
        int keeps = run->fault->roundings >> FP4_KEEPS_HIDDEN & 1;
        run->input[col] = fp4_round_and_move(keeps ? FP4_F32 : FP4_BF16, h, 0);
    }
}

static fp4_status run_expert(const replay *run, int64_t pair, double *outputs, fp4_error *error) {
    const fp4_moe *moe = run->moe;
    float gain = run->fault->kind == FP4_MOE_WEIGHS_INPUT ? moe->weights[pair] : 1;
    for (int64_t k = 0; k < moe->x.cols; k++)
        run->input[k] =
            gain * fp4_load(moe->x.type, moe->x.values, pair / moe->top * moe->x.cols + k);
    FP4_TRY(multiply(run, &moe->gate_up, error));
    find_hidden(run);
    FP4_TRY(multiply(run, &moe->down, error));
    for (int64_t col = 0; col < moe->x.cols; col++)
        outputs[col] = run->sums[col].value;
    return FP4_OK;
}

fp4_status fp4_faulty_expert(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t pair,
                             int64_t expert, double *outputs, fp4_error *error) {
    int64_t most = fp4_max(moe->x.cols, 2 * fp4_moe_width(moe));
    fp4_pool pool = {0};
    replay run = {moe,
                  fault,
                  expert,
                  fp4_pool_alloc(&pool, most, sizeof(float), error),
                  fp4_pool_alloc(&pool, most, sizeof(float), error),
                  fp4_pool_alloc(&pool, most, sizeof(fp4_estimate), error)};
    fp4_status status = run.input && run.scales && run.sums ? run_expert(&run, pair, outputs, error)
                                                            : FP4_NO_MEMORY;
    fp4_pool_free(&pool);
    return status;
}

static int64_t expert_of(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t pair) {
    int32_t id = moe->ids[pair];
    if (id < 0)
        return fault->kind == FP4_MOE_NONE_IS
                   ? ((int64_t)fault->value + moe->experts) % moe->experts
                   : -1;
    return fault->kind == FP4_MOE_MAPS_IDS ? fault->ids[id] : id;
}

static double weight_of(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t pair) {
    double weight = rounded(moe, fault, FP4_ROUNDS_ROUTING_WEIGHTS, moe->weights[pair]), total = 0;
    if (fault->kind == FP4_MOE_WEIGHT_POWER || fault->kind == FP4_MOE_WEIGHS_INPUT)
        return pow(weight, fault->value);
    for (int64_t slot = 0, first = pair - pair % moe->top; slot < moe->top; slot++)
        total += moe->ids[first + slot] < 0 ? 0 : moe->weights[first + slot];
    if (fault->kind == FP4_MOE_NORMALIZES)
        return weight / total;
    return fault->kind == FP4_MOE_FACTOR ? weight * fault->value : weight;
}

static fp4_status add_expert(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t pair,
                             double *outputs, double *y, fp4_error *error) {
    int64_t expert = expert_of(moe, fault, pair);
    if (expert < 0)
        return FP4_OK;
    FP4_TRY(fp4_faulty_expert(moe, fault, pair, expert, outputs, error));
    const fp4_floats *bias = &moe->down.bias;
    double weight = weight_of(moe, fault, pair);
    for (int64_t col = 0; col < moe->x.cols; col++) {
        double term = weight * outputs[col];
        if (fault->kind == FP4_MOE_BIAS_UNWEIGHTED && bias->values)
            term += (1 - weight) * fp4_load(bias->type, bias->values, expert * bias->cols + col);
        y[col] = rounded(moe, fault, FP4_ROUNDS_RUNNING_SUM,
                         y[col] + rounded(moe, fault, FP4_ROUNDS_WEIGHTED, term));
    }
    return FP4_OK;
}

fp4_status fp4_faulty_token(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t token,
                            double *y, fp4_error *error) {
    fp4_pool pool = {0};
    double *outputs = fp4_pool_alloc(&pool, moe->x.cols, sizeof *outputs, error);
    memset(y, 0, (size_t)moe->x.cols * sizeof *y);
    fp4_status status = outputs ? FP4_OK : FP4_NO_MEMORY;
    for (int64_t slot = 0; slot < moe->top && status == FP4_OK; slot++)
        status = add_expert(moe, fault, token * moe->top + slot, outputs, y, error);
    fp4_pool_free(&pool);
    for (int64_t col = 0; col < moe->x.cols; col++)
        y[col] = fault->roundings >> FP4_TRUNCATES_OUTPUT & 1
                     ? truncated(moe->out_type, y[col])
                     : fp4_round_and_move(moe->out_type, y[col], 0);
    return status;
}

#include "tests/moe/planted.h"

#include <math.h>

fp4_inputs *generate_inputs(fp4_problem problem, fp4_shape shape, const char *options,
                            fp4_data kind, uint64_t seed) {
    fp4_inputs *inputs = scratch_memory(sizeof *inputs);
    fp4_instance instance = fp4_instance_of(&(fp4_task){problem, shape, FP4_BF16, 1});
    FP4_REQUIRE_OK(fp4_instance_parse(&instance, options, &error));
    FP4_REQUIRE_OK(fp4_inputs_create(&instance, inputs, &error));
    FP4_REQUIRE_OK(fp4_generate(inputs, kind, seed, 0, &error));
    return inputs;
}

fp4_moe generate_layer(fp4_problem problem, fp4_shape shape, const char *options, fp4_data kind,
                       uint64_t seed) {
    const fp4_inputs *inputs = generate_inputs(problem, shape, options, kind, seed);
    const fp4_moe_args *args = (const fp4_moe_args *)&inputs->host;
    fp4_moe moe = fp4_moe_operands(&inputs->instance, args);
    int32_t *ids = scratch_memory(4 * shape.m * moe.top);
    float *weights = scratch_memory(4 * shape.m * moe.top);
    for (int64_t token = 0; token < shape.m; token++)
        fp4_moe_copy_routing(&moe, args, token, ids + token * moe.top, weights + token * moe.top);
    moe.ids = ids;
    moe.weights = weights;
    return moe;
}

typedef struct kernel {
    const fp4_moe *moe;
    layer_fault fault;
    float *x, *hidden, *y, *row;
} kernel;

static float narrow(float value) {
    return fp4_bf16_value(fp4_bf16_round(value));
}

static float product(const kernel *run, const fp4_experts *stack, int64_t expert, int64_t row,
                     int band, const float *a) {
    const fp4_matrix *matrix = &stack->matrix;
    row += expert * (matrix->rows / run->moe->experts);
    fp4_matrix_values(matrix, row, 0, matrix->cols, run->row);
    float sum = 0;
    for (int64_t k = 0; k < matrix->cols; k++)
        sum += a[k] * run->row[k ^ (run->fault == SWAPS_NIBBLES)];
    expert = run->fault == READS_THE_FIRST_EXPERTS_SCALES ? 0 : expert;
    band = run->fault == USES_THE_GATES_SCALE_FOR_UP ? 0 : band;
    float scale = stack->scales ? stack->scales[expert * stack->bands + band] : 1;
    int divides =
        (matrix->tensor_scale.scaling == FP4_DIVIDES) != (run->fault == INVERTS_THE_SCALES);
    sum = divides ? sum / scale : sum * scale;
    int omits_bias =
        run->fault == (stack == &run->moe->down ? OMITS_THE_SECOND_BIAS : OMITS_THE_FIRST_BIAS);
    if (stack->bias.values && !omits_bias)
        sum += fp4_load(stack->bias.type, stack->bias.values, row);
    return sum;
}

static float activate(const kernel *run, float gate, float up) {
    int is_oss =
        (run->moe->activation == FP4_GPT_OSS) != (run->fault == TAKES_THE_OTHER_ACTIVATION);
    float limit = run->moe->limit;
    if (run->fault == TAKES_THE_OTHER_ACTIVATION || run->fault == OMITS_THE_CLAMP)
        limit = is_oss && run->fault != OMITS_THE_CLAMP ? 7 : INFINITY;
    gate = gate > limit ? limit : gate;
    up = fabsf(up) > limit ? copysignf(limit, up) : up;
    if (run->fault == TAKES_GELU)
        return gate * (1 + erff(gate / sqrtf(2))) / 2 * up;
    float alpha = is_oss && run->fault != OMITS_ALPHA ? 1.702F : 1;
    return gate / (1 + expf(-alpha * gate)) * (up + (float)(is_oss && run->fault != OMITS_THE_ONE));
}

static float hidden_at(const kernel *run, int64_t expert, int64_t col) {
    const fp4_moe *moe = run->moe;
    int is_gated = moe->activation != FP4_RELU2;
    int interleaved = moe->interleaved != (run->fault == TAKES_THE_OTHER_ORDER);
    float sides[2] = {0, 0};
    for (int side = 0; side <= is_gated; side++) {
        int64_t row = interleaved ? 2 * col + side : side * moe->down.matrix.cols + col;
        float value = product(run, &moe->gate_up, expert, row, side, run->x);
        sides[side ^ (run->fault == SWAPS_GATE_AND_UP)] =
            run->fault == ROUNDS_THE_FIRST_PRODUCT ? narrow(value) : value;
    }
    float up = sides[0] < 0 ? 0 : sides[0];
    float h = is_gated ? activate(run, sides[0], sides[1]) : up * up;
    return run->fault == TRUNCATES_HIDDEN ? fp4_bits_float(fp4_float_bits(h) & 0xFFFF0000)
                                          : narrow(h);
}

static int64_t expert_of(const kernel *run, int64_t pair) {
    int64_t id = run->moe->ids[pair], experts = run->moe->experts;
    if (id < 0)
        return run->fault == TAKES_MINUS_ONE_AS_THE_LAST ? experts - 1 : -1;
    if (run->fault == READS_ONE_EXPERT_FOR_ANOTHER && id == 2)
        return 0;
    return run->fault == READS_THE_NEXT_EXPERT ? (id + 1) % experts : id;
}

static float weight_of(const kernel *run, int64_t pair) {
    const fp4_moe *moe = run->moe;
    float weight = moe->weights[pair], total = 0;
    for (int64_t slot = 0; slot < moe->top; slot++)
        total += moe->weights[pair / moe->top * moe->top + slot];
    if (run->fault == OMITS_THE_WEIGHTS || run->fault == WEIGHS_THE_INPUT)
        return 1;
    if (run->fault == NORMALIZES_THE_WEIGHTS)
        return weight / total;
    return run->fault == WEIGHS_TWICE ? weight * weight : weight;
}

static void add_expert(const kernel *run, int64_t pair, int64_t expert) {
    const fp4_moe *moe = run->moe;
    for (int64_t k = 0; k < moe->x.cols; k++)
        run->x[k] = fp4_load(moe->x.type, moe->x.values, pair / moe->top * moe->x.cols + k) *
                    (run->fault == WEIGHS_THE_INPUT ? moe->weights[pair] : 1);
    for (int64_t col = 0; col < moe->down.matrix.cols; col++)
        run->hidden[col] = hidden_at(run, expert, col);
    for (int64_t col = 0; col < moe->x.cols; col++) {
        float value = product(run, &moe->down, expert, col, 0, run->hidden);
        int is_narrow = run->fault == ROUNDS_THE_RUNNING_SUM;
        value = weight_of(run, pair) * (run->fault == ROUNDS_EACH_EXPERT ? narrow(value) : value);
        run->y[col] = is_narrow ? narrow(run->y[col] + narrow(value)) : run->y[col] + value;
    }
}

uint16_t *run_planted(const fp4_moe *moe, layer_fault fault) {
    int64_t cols = moe->x.cols, width = moe->down.matrix.cols;
    kernel run = {moe,
                  fault,
                  scratch_memory(4 * cols),
                  scratch_memory(4 * width),
                  scratch_memory(4 * cols),
                  scratch_memory(4 * (cols + width))};
    uint16_t *y = scratch_memory(2 * moe->x.rows * cols);
    for (int64_t token = 0; token < moe->x.rows; token++) {
        memset(run.y, 0, 4 * (size_t)cols);
        for (int64_t pair = token * moe->top; pair < (token + 1) * moe->top; pair++)
            if (expert_of(&run, pair) >= 0)
                add_expert(&run, pair, expert_of(&run, pair));
        for (int64_t col = 0; col < cols; col++)
            y[token * cols + col] =
                fp4_bf16_round(run.y[col] * (fault == SCALES_THE_OUTPUT ? 2.5F : 1));
    }
    return y;
}

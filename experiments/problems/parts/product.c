#include "experiments/problems/parts/product.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int fp4_inputs_operand_count(const fp4_inputs *inputs) {
    return 1 + fp4_problem_describe(inputs->instance.task.problem)->products;
}

fp4_drawn_operand fp4_inputs_operand(const fp4_inputs *inputs, int operand) {
    const fp4_task *task = &inputs->instance.task;
    const fp4_args *args = &inputs->host.args;
    int is_a = operand == FP4_OPERAND_A;
    const fp4_operand *plain = is_a ? &args->a : &args->b[operand - FP4_OPERAND_B];
    return (fp4_drawn_operand){.format = fp4_problem_describe(task->problem)->format,
                               .rows = task->shape.l * (is_a ? task->shape.m : task->shape.n),
                               .cols = task->shape.k,
                               .values = is_a ? (uint16_t *)args->a_bf16 : NULL,
                               .data = (uint8_t *)plain->data,
                               .scales = (uint8_t *)plain->scales,
                               .tensor_scale = 1};
}

static fp4_matrix view(const fp4_inputs *inputs, int operand, int64_t batch) {
    fp4_drawn_operand all = fp4_inputs_operand(inputs, operand);
    const float *factors = inputs->host.args.factors;
    int64_t rows = all.rows / inputs->instance.task.shape.l, skipped = batch * rows * all.cols;
    fp4_matrix matrix = {.format = all.format,
                         .rows = rows,
                         .cols = all.cols,
                         .data = all.data + skipped / 2,
                         .scales = all.scales + skipped / fp4_block_size(all.format)};
    if (factors && operand != FP4_OPERAND_A)
        matrix.tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, factors[operand - FP4_OPERAND_B]};
    return matrix;
}

fp4_product fp4_inputs_product(const fp4_inputs *inputs, int64_t batch) {
    fp4_product product = {.a = view(inputs, FP4_OPERAND_A, batch),
                           .gated = fp4_inputs_operand_count(inputs) == FP4_OPERAND_COUNT,
                           .out_type = inputs->instance.task.out_type};
    product.b[0] = view(inputs, FP4_OPERAND_B, batch);
    if (product.gated)
        product.b[1] = view(inputs, FP4_OPERAND_B2, batch);
    return product;
}

fp4_status fp4_product_draw(fp4_inputs *inputs, const fp4_distribution from[2], fp4_draw draw,
                            float tensor_scales[FP4_OPERAND_COUNT], fp4_error *error) {
    for (int i = 0; i < fp4_inputs_operand_count(inputs); i++) {
        fp4_drawn_operand operand = fp4_inputs_operand(inputs, i);
        FP4_TRY(fp4_draw_operand(&operand, &from[i > 0], fp4_draw_stream(draw, i), error));
        tensor_scales[i] = operand.tensor_scale;
    }
    return FP4_OK;
}

/* An answer's state is an fp4_expected for each batch. */
static fp4_expected **batches_of(const fp4_answer *answer) {
    return (fp4_expected **)answer->state;
}

static fp4_shape shape_of(const fp4_answer *answer) {
    return answer->inputs->instance.task.shape;
}

static fp4_status solve(fp4_answer *answer, fp4_error *error) {
    fp4_shape shape = shape_of(answer);
    answer->state = calloc((size_t)shape.l, sizeof(fp4_expected *));
    if (!answer->state)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    for (int64_t batch = 0; batch < shape.l; batch++) {
        fp4_product product = fp4_inputs_product(answer->inputs, batch);
        FP4_TRY(fp4_expected_create(&product, 0, &batches_of(answer)[batch], error));
        memcpy(answer->exact + batch * shape.m * shape.n,
               fp4_expected_values(batches_of(answer)[batch]), 2 * (size_t)(shape.m * shape.n));
    }
    return FP4_OK;
}

static void release(fp4_answer *answer) {
    for (int64_t batch = 0; answer->state && batch < shape_of(answer).l; batch++)
        if (batches_of(answer)[batch])
            fp4_expected_destroy(batches_of(answer)[batch]);
    free(answer->state);
}

static float replay_at(const void *context, const fp4_product *product, int64_t row, int64_t col) {
    const fp4_plan *plan = context;
    return plan->variant->replay(plan, product, row, col);
}

static float replay_one(const fp4_answer *answer, const fp4_plan *plan, int64_t index) {
    fp4_shape shape = shape_of(answer);
    fp4_product product = fp4_inputs_product(answer->inputs, index / shape.n / shape.m);
    return replay_at(plan, &product, index / shape.n % shape.m, index % shape.n);
}

/* Stops at the first batch that fails. `*worst` is the first with the total's verdict. */
static fp4_status judge_batches(const fp4_answer *answer, const fp4_replay *replay,
                                const uint16_t *output, fp4_judgement *total, int64_t *worst,
                                fp4_error *error) {
    fp4_shape shape = shape_of(answer);
    *total = (fp4_judgement){.verdict = FP4_EXACT};
    for (int64_t batch = 0; batch < shape.l && total->verdict != FP4_FAIL; batch++) {
        fp4_judgement one;
        FP4_TRY(fp4_judge(batches_of(answer)[batch], output + batch * shape.m * shape.n, replay,
                          &one, error));
        if (one.verdict > total->verdict) {
            total->verdict = one.verdict;
            *worst = batch;
        }
        total->outputs += one.outputs;
        total->inexact += one.inexact;
        total->modelled += one.modelled;
        total->past_contest += one.past_contest;
        if (one.verdict == FP4_FAIL && shape.l > 1)
            (void)snprintf(total->reason, sizeof total->reason, "batch %d: %.235s", (int)batch,
                           one.reason);
        else if (one.verdict == FP4_FAIL)
            memcpy(total->reason, one.reason, sizeof one.reason);
    }
    return FP4_OK;
}

static fp4_status judge(const fp4_answer *answer, const fp4_plan *plan, const uint16_t *output,
                        fp4_judgement *judgement, fp4_error *error) {
    fp4_replay replay = {replay_at, plan, plan->tile_rows, plan->tile_cols,
                         plan->unconfirmed_model};
    int64_t worst = 0;
    return judge_batches(answer, plan->variant->replay ? &replay : NULL, output, judgement, &worst,
                         error);
}

static fp4_status error_ratio(const fp4_answer *answer, const uint16_t *output, double *ratio,
                              fp4_error *error) {
    fp4_shape shape = shape_of(answer);
    *ratio = 1;
    for (int64_t batch = 0; batch < shape.l; batch++) {
        double one = 1;
        FP4_TRY(fp4_error_ratio(batches_of(answer)[batch], output + batch * shape.m * shape.n, &one,
                                error));
        *ratio = one > *ratio ? one : *ratio;
    }
    return FP4_OK;
}

/* Of the first batch that is outside the bound, or else the first that is inexact. */
static fp4_status diagnose(const fp4_answer *answer, const uint16_t *output,
                           fp4_diagnosis *diagnosis, fp4_error *error) {
    fp4_shape shape = shape_of(answer);
    const uint16_t *a_bf16 = answer->inputs->host.args.a_bf16;
    fp4_judgement judgement;
    int64_t batch = -1;
    FP4_TRY(judge_batches(answer, NULL, output, &judgement, &batch, error));
    if (batch < 0)
        return FP4_OK;
    fp4_product_case given = {.product = fp4_inputs_product(answer->inputs, batch),
                              .floats = {{FP4_BF16, shape.m, shape.k, a_bf16}},
                              .recipe = a_bf16 ? FP4_MX_EVEN : FP4_NV_TORCHAO,
                              .got = output + batch * shape.m * shape.n};
    return fp4_diagnose_product(&given, 0, diagnosis, error);
}

static void view_first(const fp4_answer *answer, fp4_dense_view *to) {
    *to = (fp4_dense_view){{.product = &to->product},
                           batches_of(answer)[0],
                           .product = fp4_inputs_product(answer->inputs, 0)};
}

/* A kernel that quantizes A gets its values, which quantizing does not change. */
static fp4_status adopt(fp4_inputs *inputs, fp4_dense operands, fp4_error *error) {
    const fp4_product *product = operands.product;
    fp4_args *args = &inputs->host.args;
    float *factors = fp4_pool_alloc(&inputs->memory, 2, sizeof *factors, error);
    uint16_t *values = fp4_pool_alloc(&inputs->memory, product->a.rows * product->a.cols, 2, error);
    if (!factors || !values)
        return FP4_NO_MEMORY;
    args->a = (fp4_operand){.data = product->a.data, .scales = product->a.scales};
    for (int i = 0; i <= (product->gated != 0); i++) {
        args->b[i] = (fp4_operand){.data = product->b[i].data, .scales = product->b[i].scales};
        factors[i] = product->b[i].tensor_scale.value;
    }
    args->factors = args->factors ? factors : NULL;
    args->a_bf16 = args->a_bf16 ? values : NULL;
    return args->a_bf16 ? fp4_dequantize(&product->a, FP4_BF16, values, 0, error) : FP4_OK;
}

const fp4_problem_judge fp4_product_judge = {solve,       release,  judge,      replay_one,
                                             error_ratio, diagnose, view_first, adopt};

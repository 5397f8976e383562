#include "experiments/check/case.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/check/buffers.h"
#include "reference/layouts.h"

enum { REMEMBERED_BYTES = 1 << 28, SPOT_CHECKS = 8 };

static fp4_part plain_part(const void *host, int64_t bytes) {
    return (fp4_part){host ? bytes : 0, {host, host}};
}

static fp4_status shuffle(fp4_inputs *inputs, fp4_layout layout, const fp4_part *plain,
                          int64_t rows, fp4_part *part, fp4_error *error) {
    int64_t batches = inputs->task.shape.l, plain_bytes = plain->bytes / batches, bytes = 0;
    fp4_extent extent = {rows / batches, plain->bytes / rows, 1};
    FP4_TRY(fp4_layout_bytes(layout, extent, &bytes, error));
    part->bytes = batches * bytes;
    for (int i = 0; i < (bytes == plain_bytes ? 1 : 2); i++) {
        uint8_t *host = fp4_pool_alloc(&inputs->memory, batches, bytes, error);
        if (!host)
            return FP4_NO_MEMORY;
        for (int64_t batch = 0; batch < batches; batch++)
            FP4_TRY(fp4_layout_to(
                layout, extent, (const uint8_t *)plain->host[0] + batch * plain_bytes,
                i ? FP4_SECOND_POISON : FP4_FIRST_POISON, host + batch * bytes, error));
        part->host[i] = part->host[1] = host;
    }
    return FP4_OK;
}

static fp4_status lay_out(fp4_inputs *inputs, const fp4_input *input, fp4_part *parts,
                          fp4_error *error) {
    int is_mx = inputs->format == FP4_MXFP4;
    int64_t elements = input->rows * inputs->task.shape.k;
    parts[FP4_PART_DATA] = plain_part(input->data, elements / 2);
    parts[FP4_PART_SCALES] = plain_part(input->scales, elements / fp4_block_size(inputs->format));
    if (is_mx)
        FP4_TRY(shuffle(inputs, FP4_AITER_WEIGHT, &parts[FP4_PART_DATA], input->rows,
                        &parts[FP4_PART_SHUFFLED_DATA], error));
    return shuffle(inputs, is_mx ? FP4_AITER_SCALES : FP4_BLOCKED, &parts[FP4_PART_SCALES],
                   input->rows, &parts[FP4_PART_SHUFFLED_SCALES], error);
}

fp4_status fp4_case_complete(fp4_case *test, fp4_error *error) {
    fp4_inputs *inputs = &test->inputs;
    fp4_shape shape = inputs->task.shape;
    test->parts[FP4_PART_A_BF16] = plain_part(inputs->a_bf16, 2 * shape.m * shape.k);
    test->parts[FP4_PART_FACTORS] = plain_part(inputs->has_factors ? inputs->factors : NULL,
                                               (inputs->count - 1) * (int64_t)sizeof(float));
    for (int i = inputs->a_bf16 ? FP4_OPERAND_B : FP4_OPERAND_A; i < inputs->count; i++)
        FP4_TRY(lay_out(inputs, &inputs->operands[i], &test->parts[i * FP4_OPERAND_PARTS], error));

    test->expected = fp4_pool_alloc(&inputs->memory, shape.l, sizeof(fp4_expected *), error);
    if (!test->expected)
        return FP4_NO_MEMORY;
    for (int64_t batch = 0; batch < shape.l; batch++) {
        fp4_product product = fp4_inputs_product(inputs, batch);
        FP4_TRY(fp4_expected_create(&product, 0, &test->expected[batch], error));
    }
    return FP4_OK;
}

void fp4_case_free(fp4_case *test) {
    for (int64_t batch = 0; test->expected && batch < test->inputs.task.shape.l; batch++)
        if (test->expected[batch])
            fp4_expected_destroy(test->expected[batch]);
    for (int i = 0; i < FP4_REMEMBERED_OUTPUTS; i++)
        free(test->passed[i].output);
    fp4_inputs_free(&test->inputs);
    memset(test, 0, sizeof *test);
}

static float replay_at(const void *context, const fp4_product *product, int64_t row, int64_t col) {
    const fp4_plan *plan = context;
    return plan->variant->replay(plan, product, row, col);
}

static fp4_status judge_batches(fp4_case *test, const fp4_plan *plan, const uint16_t *output,
                                fp4_judgement *total, fp4_error *error) {
    fp4_shape shape = test->inputs.task.shape;
    fp4_replay replay = {replay_at, plan, plan->tile_rows, plan->tile_cols,
                         plan->unconfirmed_model};
    *total = (fp4_judgement){.verdict = FP4_EXACT};
    for (int64_t batch = 0; batch < shape.l && total->verdict != FP4_FAIL; batch++) {
        fp4_judgement one;
        FP4_TRY(fp4_judge(test->expected[batch], output + batch * shape.m * shape.n,
                          plan->variant->replay ? &replay : NULL, &one, error));
        total->verdict = one.verdict > total->verdict ? one.verdict : total->verdict;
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

static int same_value(fp4_dtype type, uint16_t left, uint16_t right) {
    if (left == right)
        return 1;
    float x = fp4_load(type, &left, 0), y = fp4_load(type, &right, 0);
    return x == y || (isnan(x) && isnan(y));
}

/* Another plan's replay gave these bytes. This plan's must agree too, so it is asked about a few
 * of the outputs that depend on the order of summation. */
static int replay_agrees(const fp4_case *test, const fp4_plan *plan, const uint16_t *output) {
    fp4_shape shape = test->inputs.task.shape;
    fp4_dtype type = test->inputs.task.out_type;
    int64_t each = shape.m * shape.n, outputs = shape.l * each;
    for (int spot = 0; spot < SPOT_CHECKS; spot++) {
        for (int64_t i = outputs * spot / SPOT_CHECKS; i < outputs * (spot + 1) / SPOT_CHECKS;
             i++) {
            int64_t batch = shape.l == 1 ? 0 : i / each, at = i - batch * each;
            const uint16_t *exact = fp4_expected_values(test->expected[batch]);
            if (same_value(type, output[i], exact[at]))
                continue;
            fp4_product product = fp4_inputs_product(&test->inputs, batch);
            uint16_t replayed = 0;
            fp4_store(type, &replayed, 0, replay_at(plan, &product, at / shape.n, at % shape.n));
            if (!same_value(type, output[i], replayed))
                return 0;
            break;
        }
    }
    return 1;
}

static int passed_before(const fp4_case *test, const fp4_passed *passed, const fp4_plan *plan,
                         const void *output, size_t bytes) {
    if (!passed->output || memcmp(passed->output, output, bytes) != 0)
        return 0;
    if (passed->judgement.verdict == FP4_EXACT)
        return 1;
    if (passed->replay != plan->variant->replay ||
        passed->unconfirmed_model != plan->unconfirmed_model)
        return 0;
    return !passed->replay || replay_agrees(test, plan, output);
}

fp4_status fp4_case_judge(fp4_case *test, const fp4_plan *plan, const void *output,
                          fp4_judgement *judgement, fp4_error *error) {
    size_t bytes = 2 * (size_t)fp4_task_outputs(&test->inputs.task);
    for (int i = 0; i < FP4_REMEMBERED_OUTPUTS; i++) {
        if (passed_before(test, &test->passed[i], plan, output, bytes)) {
            *judgement = test->passed[i].judgement;
            return FP4_OK;
        }
    }
    FP4_TRY(judge_batches(test, plan, output, judgement, error));
    if (judgement->verdict == FP4_FAIL)
        return FP4_OK;

    int64_t room = 1 + REMEMBERED_BYTES / (int64_t)bytes;
    room = room < FP4_REMEMBERED_OUTPUTS ? room : FP4_REMEMBERED_OUTPUTS;
    fp4_passed *passed = &test->passed[test->passes++ % room];
    void *copy = passed->output ? passed->output : malloc(bytes);
    if (copy) /* without it, the same bytes are only judged again */
        *passed = (fp4_passed){memcpy(copy, output, bytes), plan->variant->replay,
                               plan->unconfirmed_model, *judgement};
    return FP4_OK;
}

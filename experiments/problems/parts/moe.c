#include "experiments/problems/parts/moe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/line.h"
#include "support/sizes.h"

/* What is judged in full: 256 tokens of gpt-oss, or about 5 seconds of one core. */
static const int64_t MOST_JUDGED_OPERATIONS = INT64_C(52000000000);

/* An answer's state: the judged tokens, as a layer of their own. */
typedef struct sample {
    fp4_moe moe;
    int64_t *tokens; /* ascending */
    fp4_moe_expected *expected;
    uint16_t *output; /* room for their rows of a kernel's */
    fp4_pool memory;
} sample;

static const fp4_moe_args *args_of(const fp4_inputs *inputs) {
    return (const fp4_moe_args *)&inputs->host;
}

void fp4_moe_save_factors(const fp4_inputs *inputs, fp4_saved_case *saved) {
    fp4_moe moe = fp4_moe_operands(&inputs->instance, args_of(inputs));
    const char *direction = args_of(inputs)->factors_divide ? "divisor" : "global";
    for (int which = 0; which < 2; which++) {
        const fp4_experts *stack = which ? &moe.down : &moe.gate_up;
        fp4_saved_case_add(saved,
                           fp4_linef("moe-%s.%s", which ? "down" : "gate-up", direction).text,
                           (fp4_array){.element = FP4_ELEMENT_F32,
                                       .rank = stack->bands,
                                       .shape = {moe.experts, stack->bands},
                                       .values = stack->scales});
    }
}

/* Takes the first and the last token of every expert, where a kernel's tiles begin and end, and
 * then each other token with the chance that fills the budget. */
static void choose_tokens(const fp4_inputs *inputs, sample *chosen) {
    fp4_moe *moe = &chosen->moe;
    int64_t tokens = moe->x.rows, first[FP4_MAX_BATCHES] = {0}, last[FP4_MAX_BATCHES] = {0};
    for (int64_t token = 0; token < tokens; token++) {
        int32_t ids[FP4_MAX_TOP];
        float weights[FP4_MAX_TOP];
        fp4_moe_copy_routing(moe, args_of(inputs), token, ids, weights);
        for (const int32_t *id = ids; id < ids + moe->top; id++) {
            if (*id >= 0 && !first[*id])
                first[*id] = token + 1;
            if (*id >= 0)
                last[*id] = token + 1;
        }
    }
    int64_t *is_taken = chosen->tokens;
    for (int64_t expert = 0; expert < moe->experts; expert++)
        if (first[expert])
            is_taken[first[expert] - 1] = is_taken[last[expert] - 1] = 1;
    int64_t most = MOST_JUDGED_OPERATIONS / (fp4_instance_operations(&inputs->instance) / tokens);
    fp4_random random = {(uint64_t)tokens};
    moe->x.rows = 0;
    for (int64_t token = 0; token < tokens; token++)
        if (fp4_random_below(&random, (int)tokens) < most || is_taken[token])
            chosen->tokens[moe->x.rows++] = token;
}

static void gather_rows(const sample *chosen, const uint16_t *all, uint16_t *rows) {
    int64_t cols = chosen->moe.x.cols;
    for (int64_t row = 0; row < chosen->moe.x.rows; row++)
        memcpy(rows + row * cols, all + chosen->tokens[row] * cols, 2 * (size_t)cols);
}

static fp4_status take_sample(const fp4_inputs *inputs, sample *chosen, fp4_error *error) {
    fp4_moe *moe = &chosen->moe;
    *moe = fp4_moe_operands(&inputs->instance, args_of(inputs));
    chosen->tokens = fp4_pool_alloc(&chosen->memory, moe->x.rows, sizeof(int64_t), error);
    if (!chosen->tokens)
        return FP4_NO_MEMORY;
    choose_tokens(inputs, chosen);
    int64_t count = moe->x.rows;
    uint16_t *x = fp4_pool_alloc(&chosen->memory, count, 2 * moe->x.cols, error);
    int32_t *ids = fp4_pool_alloc(&chosen->memory, count * moe->top, sizeof *ids, error);
    float *weights = fp4_pool_alloc(&chosen->memory, count * moe->top, sizeof *weights, error);
    chosen->output = fp4_pool_alloc(&chosen->memory, count, 2 * moe->x.cols, error);
    if (!x || !ids || !weights || !chosen->output)
        return FP4_NO_MEMORY;
    gather_rows(chosen, moe->x.values, x);
    for (int64_t row = 0; row < count; row++)
        fp4_moe_copy_routing(moe, args_of(inputs), chosen->tokens[row], ids + row * moe->top,
                             weights + row * moe->top);
    moe->x.values = x;
    moe->ids = ids;
    moe->weights = weights;
    return FP4_OK;
}

/* The rows of `exact` that are not judged stay zero. */
static fp4_status solve(fp4_answer *answer, fp4_error *error) {
    sample *chosen = answer->state = calloc(1, sizeof *chosen);
    if (!chosen)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    FP4_TRY(take_sample(answer->inputs, chosen, error));
    FP4_TRY(fp4_moe_expected_create(&chosen->moe, 0, &chosen->expected, error));
    const uint16_t *exact = fp4_expected_values(fp4_moe_expected_outputs(chosen->expected));
    int64_t cols = chosen->moe.x.cols;
    for (int64_t row = 0; row < chosen->moe.x.rows; row++)
        memcpy(answer->exact + chosen->tokens[row] * cols, exact + row * cols, 2 * (size_t)cols);
    return FP4_OK;
}

static void release(fp4_answer *answer) {
    sample *chosen = answer->state;
    if (!chosen)
        return;
    fp4_moe_expected_destroy(chosen->expected);
    fp4_pool_free(&chosen->memory);
    free(chosen);
}

static float replay_at(const void *context, const fp4_moe_stage *stage, int64_t row, int64_t col) {
    const fp4_plan *plan = context;
    return plan->variant->replay_operands(plan, stage, row, col);
}

/* A reason names its first output as "at (row, column)", and the row is the sample's. */
static void renumber(const sample *chosen, int64_t tokens, fp4_judgement *judgement) {
    fp4_line reason = fp4_linef("%s", judgement->reason);
    const char *at = strstr(judgement->reason, "at (");
    if (at) {
        char *rest = NULL;
        int64_t row = strtoll(at + 4, &rest, 10);
        reason = fp4_linef("%.*s%" PRId64 "%s", (int)(at + 4 - judgement->reason),
                           judgement->reason, chosen->tokens[row], rest);
    }
    (void)snprintf(judgement->reason, sizeof judgement->reason, "in %d of %d tokens, %.210s",
                   (int)chosen->moe.x.rows, (int)tokens, reason.text);
}

static fp4_status judge(const fp4_answer *answer, const fp4_plan *plan, const uint16_t *output,
                        fp4_judgement *judgement, fp4_error *error) {
    const sample *chosen = answer->state;
    fp4_variant variant = fp4_variant_current(plan->variant);
    fp4_moe_replay replay = {replay_at, plan, plan->unconfirmed_model};
    if (variant.replay)
        return fp4_fail(error, FP4_INVALID, "a layer's replay is `replay_operands`, not `replay`");
    gather_rows(chosen, output, chosen->output);
    FP4_TRY(fp4_moe_judge(chosen->expected, chosen->output,
                          variant.replay_operands ? &replay : NULL, judgement, error));
    int64_t tokens = answer->inputs->instance.task.shape.m;
    if (judgement->verdict == FP4_FAIL && chosen->moe.x.rows < tokens)
        renumber(chosen, tokens, judgement);
    return FP4_OK;
}

static fp4_status error_ratio(const fp4_answer *answer, const uint16_t *output, double *ratio,
                              fp4_error *error) {
    const sample *chosen = answer->state;
    gather_rows(chosen, output, chosen->output);
    return fp4_error_ratio(fp4_moe_expected_outputs(chosen->expected), chosen->output, ratio,
                           error);
}

static fp4_status diagnose(const fp4_answer *answer, const uint16_t *output,
                           fp4_diagnosis *diagnosis, fp4_error *error) {
    const sample *chosen = answer->state;
    gather_rows(chosen, output, chosen->output);
    FP4_TRY(fp4_diagnose_moe(chosen->expected, chosen->output, diagnosis, error));
    if (chosen->moe.x.rows < answer->inputs->instance.task.shape.m)
        (void)snprintf(diagnosis->evidence, sizeof diagnosis->evidence, "%.255s",
                       fp4_linef("counting only the judged tokens, %s", diagnosis->evidence).text);
    return FP4_OK;
}

const fp4_problem_judge fp4_experts_judge = {.solve = solve,
                                             .release = release,
                                             .judge = judge,
                                             .error_ratio = error_ratio,
                                             .diagnose = diagnose};

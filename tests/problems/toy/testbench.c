#include <stdio.h>

#include "experiments/harness/data/testbench.h"
#include "tests/problems/toy/toy.h"

static fp4_status generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error) {
    (void)error;
    const toy_args *args = (const toy_args *)&inputs->host;
    fp4_shape shape = inputs->instance.task.shape;
    int spread = fp4_instance_option(&inputs->instance, "spread");
    fp4_random random = fp4_draw_stream(draw, (int)kind);
    for (int64_t i = 0; i < shape.m * shape.k; i++)
        ((uint16_t *)args->base.a_bf16)[i] = fp4_bf16_round((float)fp4_random_below(&random, 100));
    for (int64_t i = 0; i < shape.n; i++)
        ((float *)args->coefficients)[i] = (float)(1 + fp4_random_below(&random, spread));
    return FP4_OK;
}

static fp4_status solve(fp4_answer *answer, fp4_error *error) {
    (void)error;
    const fp4_instance *instance = &answer->inputs->instance;
    toy_compute((const toy_args *)&answer->inputs->host, instance->task.shape,
                fp4_instance_option(instance, "operation"), answer->exact);
    return FP4_OK;
}

static fp4_status judge(const fp4_answer *answer, const fp4_plan *plan, const uint16_t *output,
                        fp4_judgement *judgement, fp4_error *error) {
    (void)plan, (void)error;
    *judgement = (fp4_judgement){.outputs = fp4_instance_outputs(&answer->inputs->instance)};
    for (int64_t i = 0; i < judgement->outputs; i++)
        judgement->inexact += output[i] != answer->exact[i];
    judgement->verdict = judgement->inexact ? FP4_FAIL : FP4_EXACT;
    (void)snprintf(judgement->reason, sizeof judgement->reason, "some outputs differ");
    return FP4_OK;
}

static const fp4_problem_judge exact_or_wrong = {.solve = solve, .judge = judge};

const fp4_testbench fp4_toy_testbench = {
    .problem = TOY_PROBLEM, .generate = generate, .judge = &exact_or_wrong};

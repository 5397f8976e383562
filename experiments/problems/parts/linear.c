#include "experiments/problems/parts/linear.h"

#include <string.h>

fp4_linear fp4_inputs_linear(const fp4_inputs *inputs) {
    return fp4_linear_operands(&inputs->instance.task, (const fp4_linear_args *)&inputs->host);
}

/* As B's tensor scale. Files give bands only to a stack, so if the factors differ, B becomes a
 * stack of one matrix, with a factor for each 16 rows. */
void fp4_linear_save_factors(const fp4_inputs *inputs, fp4_saved_case *saved) {
    fp4_linear linear = fp4_inputs_linear(inputs);
    fp4_array factors = {.element = FP4_ELEMENT_F32,
                         .shape = {1, linear.bands.count},
                         .values = linear.bands.values};
    for (int64_t i = 1; i < linear.bands.count; i++)
        factors.rank = linear.bands.values[i] != linear.bands.values[0] ? 2 : factors.rank;
    for (int i = 0; factors.rank && i < saved->count; i++) {
        fp4_array *part = &saved->files[i].array;
        if (strncmp(saved->files[i].name, "b.", 2) == 0)
            *part = (fp4_array){.element = part->element,
                                .rank = 3,
                                .shape = {1, part->shape[0], part->shape[1]},
                                .values = part->values};
    }
    fp4_saved_case_add(
        saved, linear.b.tensor_scale.scaling == FP4_DIVIDES ? "b.divisor" : "b.global", factors);
}

static fp4_status solve(fp4_answer *answer, fp4_error *error) {
    fp4_linear linear = fp4_inputs_linear(answer->inputs);
    fp4_expected *expected = NULL;
    FP4_TRY(fp4_linear_expected_create(&linear, 0, &expected, error));
    answer->state = expected;
    memcpy(answer->exact, fp4_expected_values(expected),
           2 * (size_t)(linear.a.rows * linear.b.rows));
    return FP4_OK;
}

static void release(fp4_answer *answer) {
    if (answer->state)
        fp4_expected_destroy(answer->state);
}

static float replay_at(const void *context, const fp4_linear *linear, int64_t row, int64_t col) {
    const fp4_plan *plan = context;
    return plan->variant->replay_operands(plan, linear, row, col);
}

static float replay_one(const fp4_answer *answer, const fp4_plan *plan, int64_t index) {
    fp4_linear linear = fp4_inputs_linear(answer->inputs);
    return replay_at(plan, &linear, index / linear.b.rows, index % linear.b.rows);
}

static fp4_status judge(const fp4_answer *answer, const fp4_plan *plan, const uint16_t *output,
                        fp4_judgement *judgement, fp4_error *error) {
    fp4_variant variant = fp4_variant_current(plan->variant);
    fp4_linear_replay replay = {replay_at, plan, plan->tile_rows, plan->tile_cols,
                                plan->unconfirmed_model};
    if (variant.replay)
        return fp4_fail(error, FP4_INVALID,
                        "its `replay` takes an fp4_product: this problem's is `replay_operands`");
    return fp4_linear_judge(answer->state, output, variant.replay_operands ? &replay : NULL,
                            judgement, error);
}

static fp4_status error_ratio(const fp4_answer *answer, const uint16_t *output, double *ratio,
                              fp4_error *error) {
    return fp4_error_ratio(answer->state, output, ratio, error);
}

static fp4_status diagnose(const fp4_answer *answer, const uint16_t *output,
                           fp4_diagnosis *diagnosis, fp4_error *error) {
    fp4_linear linear = fp4_inputs_linear(answer->inputs);
    return fp4_diagnose_linear(&linear, output, 0, diagnosis, error);
}

static void view(const fp4_answer *answer, fp4_dense_view *to) {
    *to = (fp4_dense_view){
        {.linear = &to->linear}, answer->state, .linear = fp4_inputs_linear(answer->inputs)};
}

static fp4_status adopt(fp4_inputs *inputs, fp4_dense operands, fp4_error *error) {
    (void)error;
    const fp4_linear *linear = operands.linear;
    fp4_linear_args *args = (fp4_linear_args *)&inputs->host;
    args->base.a_bf16 = linear->a.values;
    args->base.b[0] = (fp4_operand){.data = linear->b.data, .scales = linear->b.scales};
    args->base.factors = linear->bands.count ? linear->bands.values : NULL;
    args->bias = linear->bias.values;
    return FP4_OK;
}

const fp4_problem_judge fp4_weight_only_judge = {solve,       release,  judge, replay_one,
                                                 error_ratio, diagnose, view,  adopt};

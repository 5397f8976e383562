#include "tests/problems/toy/toy.h"
#include "variants/auto.h"

enum { IGNORES_THE_OPTION = 1, WRITES_THE_COEFFICIENTS, OVERWRITES_THE_OPTIONS };

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (fp4_plan_option(plan, "spread") != 4)
        return fp4_fail(error, FP4_INVALID, "the plan was told of the data");
    plan->details[config->values[0] == OVERWRITES_THE_OPTIONS ? FP4_DETAILS_BESIDE_OPTIONS : 0] =
        config->values[0];
    return FP4_OK;
}

static fp4_status plan_only_sums(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    if (fp4_plan_option(plan, "operation") != TOY_ADD)
        return fp4_fail(error, FP4_UNSUPPORTED, "it only adds");
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    (void)error;
    const toy_args *own = (const toy_args *)args;
    int64_t fault = plan->details[0];
    toy_compute(own, plan->task.shape,
                fault == IGNORES_THE_OPTION ? TOY_ADD : fp4_plan_option(plan, "operation"),
                args->c);
    if (fault == WRITES_THE_COEFFICIENTS)
        ((float *)own->coefficients)[plan->task.shape.n] = 0;
    return FP4_OK;
}

const fp4_variant toy_plain = {.version = FP4_VARIANT_VERSION,
                               .name = "toy/cpu/01_plain",
                               .idea = "the definition",
                               .plan = plan,
                               .launch = launch};

const fp4_variant toy_sums = {.version = FP4_VARIANT_VERSION,
                              .name = "toy/cpu/02_sums",
                              .idea = "the same, for one operation",
                              .plan = plan_only_sums,
                              .launch = launch,
                              .builds_on = "01_plain",
                              .regime = FP4_FEW_TOKENS,
                              .kernel = "toy.h: toy_compute"};

const fp4_variant toy_auto = {.version = FP4_VARIANT_VERSION,
                              .name = "toy/cpu/auto",
                              .plan = fp4_auto_plan,
                              .launch = fp4_auto_launch};

const fp4_variant toy_faulty = {.version = FP4_VARIANT_VERSION,
                                .name = "toy/cpu/faulty",
                                .parameters = {{"fault", "", 0, 4, {0, 1, 2, 3}}},
                                .plan = plan,
                                .launch = launch};

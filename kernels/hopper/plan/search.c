#include "kernels/hopper/plan/search.h"

#include <math.h>
#include <string.h>

struct fp4_choices {
    const fp4_parameter *parameters;
    fp4_config *config;
    const char *unknown; /* a name that was asked for in vain */
};

int fp4_settle(fp4_choices *choices, const char *name, int by_shape) {
    for (int i = 0; i < FP4_MAX_PARAMETERS && choices->parameters[i].name; i++) {
        const char *known = choices->parameters[i].name;
        /* A search asks some 50,000 times, so most names are ruled out without a call. */
        if (known[0] != name[0] || known[1] != name[1] || strcmp(known, name) != 0)
            continue;
        int *value = &choices->config->values[i];
        return *value = *value == FP4_BY_SHAPE ? by_shape : *value;
    }
    choices->unknown = name;
    return 1; /* which a planner can divide by */
}

int fp4_chosen(fp4_choices *choices, const char *name) {
    return fp4_settle(choices, name, FP4_BY_SHAPE);
}

fp4_status fp4_plan_by_rule(fp4_plan *plan, fp4_config *config, fp4_planner planner,
                            fp4_error *error) {
    fp4_choices choices = {plan->variant->parameters, config, NULL};
    fp4_status status = planner(plan, &choices, error);
    if (choices.unknown)
        return fp4_fail(error, FP4_INVALID, "%s has no parameter '%s'", plan->variant->name,
                        choices.unknown);
    return status;
}

fp4_status fp4_require_hopper(const fp4_plan *plan, fp4_error *error) {
    if (plan->device->architecture != 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs Hopper's own instructions (sm_90)");
    return FP4_OK;
}

/* Steps through every combination of the open parameters. Returns 0 after the last. */
static int next_combination(const fp4_variant *variant, const fp4_config *open, int *choice) {
    for (int i = 0; i < FP4_MAX_PARAMETERS; i++) {
        if (open->values[i] != FP4_BY_SHAPE)
            continue;
        if (++choice[i] < variant->parameters[i].count)
            return 1;
        choice[i] = 0;
    }
    return 0;
}

fp4_status fp4_plan_fastest(fp4_plan *plan, fp4_config *config, fp4_planner planner,
                            fp4_error *error) {
    FP4_TRY(fp4_require_hopper(plan, error));
    const fp4_variant *variant = plan->variant;
    const fp4_config open = *config;
    int choice[FP4_MAX_PARAMETERS] = {0};
    double least = NAN;
    do {
        fp4_config trial = open;
        for (int i = 0; i < FP4_MAX_PARAMETERS; i++)
            if (open.values[i] == FP4_BY_SHAPE)
                trial.values[i] = variant->parameters[i].choices[choice[i]];
        double clocks = fp4_plan_by_rule(plan, &trial, planner, NULL) == FP4_OK
                            ? plan->expected_clocks
                            : INFINITY;
        if (isnan(least) || clocks < least) {
            least = clocks;
            *config = trial;
        }
    } while (next_combination(variant, &open, choice));
    return fp4_plan_by_rule(plan, config, planner, error);
}

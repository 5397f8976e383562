#include "kernels/hopper/search.h"

#include <math.h>
#include <stddef.h>

#include "kernels/hopper/tiling.h"

/* Steps through every combination of the open parameters. Returns 0 after the last. */
static int next_combination(const fp4_variant *variant, const fp4_config *open, int *choice) {
    for (int i = 0; i < fp4_parameter_count(variant); i++) {
        if (open->values[i] != FP4_BY_SHAPE)
            continue;
        if (++choice[i] < variant->parameters[i].count)
            return 1;
        choice[i] = 0;
    }
    return 0;
}

fp4_status fp4_plan_fastest(fp4_plan *plan, fp4_config *config, fp4_planner plan_one,
                            fp4_error *error) {
    if (plan->device->architecture != 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs Hopper's own instructions (sm_90)");
    const fp4_variant *variant = plan->variant;
    const fp4_config open = *config;
    int choice[FP4_MAX_PARAMETERS] = {0};
    double least = NAN;
    do {
        fp4_config trial = open;
        for (int i = 0; i < fp4_parameter_count(variant); i++)
            fp4_settle(&trial.values[i], variant->parameters[i].choices[choice[i]]);
        double clocks =
            plan_one(plan, trial.values, NULL) == FP4_OK ? plan->expected_clocks : INFINITY;
        if (isnan(least) || clocks < least) {
            least = clocks;
            *config = trial;
        }
    } while (next_combination(variant, &open, choice));
    return plan_one(plan, config->values, error);
}

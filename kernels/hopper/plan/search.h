/* Reading a step's parameters by name, and settling those that are left to the shape. */
#ifndef FP4_KERNELS_HOPPER_PLAN_SEARCH_H
#define FP4_KERNELS_HOPPER_PLAN_SEARCH_H

#include "kernels/variant.h"

FP4_BEGIN_C

typedef struct fp4_choices fp4_choices;

/* A parameter's value. Asking for one that the step lacks makes its plan fail. */
int fp4_chosen(fp4_choices *choices, const char *name);

/* The same, after giving the parameter the value `by_shape` if it has none yet. */
int fp4_settle(fp4_choices *choices, const char *name, int by_shape);

typedef fp4_status (*fp4_planner)(fp4_plan *plan, fp4_choices *choices, fp4_error *error);

/* Calls the planner once. It settles the open parameters itself. */
fp4_status fp4_plan_by_rule(fp4_plan *plan, fp4_config *config, fp4_planner planner,
                            fp4_error *error);

fp4_status fp4_require_hopper(const fp4_plan *plan, fp4_error *error);

/* Calls the planner with every combination of the open parameters, and takes the one with the
 * lowest `expected_clocks`. If none fits, the first says why. It declines any card but sm_90. */
fp4_status fp4_plan_fastest(fp4_plan *plan, fp4_config *config, fp4_planner planner,
                            fp4_error *error);

FP4_END_C

#ifdef __cplusplus
namespace fp4 {

// Either of those as a descriptor's `plan`.
template <auto PLANNER>
fp4_status by_rule(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_by_rule(plan, config, PLANNER, error);
}

template <auto PLANNER>
fp4_status fastest(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    return fp4_plan_fastest(plan, config, PLANNER, error);
}

} // namespace fp4
#endif
#endif

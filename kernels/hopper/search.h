/* Settling the parameters that a configuration leaves to the shape. */
#ifndef FP4_KERNELS_HOPPER_SEARCH_H
#define FP4_KERNELS_HOPPER_SEARCH_H

#include "kernels/variant.h"

/* Plans a configuration that leaves nothing open. */
typedef fp4_status (*fp4_planner)(fp4_plan *plan, const int *values, fp4_error *error);

/* Takes the combination with the lowest `expected_clocks`, on sm_90. If none fits, the first one
 * says why. */
fp4_status fp4_plan_fastest(fp4_plan *plan, fp4_config *config, fp4_planner plan_one,
                            fp4_error *error);

#endif

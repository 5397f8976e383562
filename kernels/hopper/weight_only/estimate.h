/* Guesses at a weight-only plan's time in clocks. They only rank plans: no result rests on them. */
#ifndef FP4_KERNELS_HOPPER_WEIGHT_ONLY_ESTIMATE_H
#define FP4_KERNELS_HOPPER_WEIGHT_ONLY_ESTIMATE_H

#include "kernels/hopper/weight_only/tiling.h"

double fp4_split_clocks(const fp4_plan *plan, const fp4_linear_tiling *tiling, int resident);
double fp4_persistent_clocks(const fp4_plan *plan, const fp4_linear_tiling *tiling);

#endif

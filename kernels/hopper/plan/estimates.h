/* Guesses at a plan's time in clocks, by which open parameters are settled and `auto` chooses.
 * They only rank plans: no result or limit rests on them. */
#ifndef FP4_KERNELS_HOPPER_PLAN_ESTIMATES_H
#define FP4_KERNELS_HOPPER_PLAN_ESTIMATES_H

#include "kernels/hopper/plan/limits.h"

FP4_BEGIN_C

double fp4_resident_clocks(const fp4_plan *plan, const fp4_tiling *tiling);
double fp4_short_clocks(const fp4_plan *plan, const fp4_tiling *tiling);
double fp4_decode_clocks(const fp4_plan *plan, const fp4_tiling *tiling);
double fp4_preloaded_clocks(const fp4_plan *plan, const fp4_tiling *tiling);

/* With `folds`, for data whose scales fit int8. */
double fp4_pipeline_clocks(const fp4_plan *plan, const fp4_tiling *tiling, int folds);

FP4_END_C
#endif

/* What nvfp4-gemm and nvfp4-dual share: all but the data of their leaderboards. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_NVFP4_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_NVFP4_H

#include "experiments/harness/submission/contest.h"
#include "experiments/problems/parts/files.h"

fp4_status fp4_nvfp4_generate(fp4_inputs *inputs, fp4_data kind, fp4_row_drawer contest,
                              fp4_draw draw, fp4_error *error);
fp4_status fp4_nvfp4_fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                          fp4_error *error);
void fp4_nvfp4_save_factors(const fp4_inputs *inputs, fp4_saved_case *saved);
fp4_tuple fp4_nvfp4_tuple(const fp4_task *task, const fp4_args *args);

#define FP4_NVFP4_DATA_WITH_FACTORS                                                                \
    (1U << FP4_DATA_OUTLIERS | 1U << FP4_DATA_WIDE | 1U << FP4_DATA_SPECIAL)

// clang-format off
#define FP4_NVFP4_CONTEST(leaderboard)                                                             \
    {leaderboard, fp4_nvfp4_tuple, .lacks_data = FP4_NVFP4_DATA_WITH_FACTORS,                      \
     .lacks_why = "has no tensor factors, so it takes only contest and narrow data"}
// clang-format on

#endif

/* What the weight-only problems share, whose operands are an fp4_linear. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_LINEAR_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_LINEAR_H

#include "experiments/harness/data/testbench.h"
#include "kernels/linear.h"

/* linear.c */
fp4_linear fp4_inputs_linear(const fp4_inputs *inputs);
void fp4_linear_save_factors(const fp4_inputs *inputs, fp4_saved_case *saved);
extern const fp4_problem_judge fp4_weight_only_judge;

/* linear_data.c */
fp4_status fp4_linear_generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error);

/* linear_files.c */
fp4_status fp4_linear_files_load(fp4_own_data *own, const fp4_own_files *files, fp4_error *error);
fp4_status fp4_linear_files_fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                                 fp4_error *error);

#endif

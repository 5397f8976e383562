/* What the testbenches of mxfp4-moe and nvfp4-moe share. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_MOE_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_MOE_H

#include "experiments/harness/data/testbench.h"
#include "variants/moe.h"

fp4_status fp4_moe_generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error);

/* Its part that fills the ids and the routing weights. */
void fp4_moe_draw_routing(fp4_inputs *inputs, fp4_data kind, fp4_random random);

void fp4_moe_save_factors(const fp4_inputs *inputs, fp4_saved_case *saved);

/* Of a large call it judges a sample of the tokens, in which every expert that has any has one. */
extern const fp4_problem_judge fp4_experts_judge;

#endif

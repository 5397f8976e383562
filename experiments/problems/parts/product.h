/* What the problems share whose operands are an fp4_product: FP4 times FP4. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_PRODUCT_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_PRODUCT_H

#include "experiments/harness/data/testbench.h"
#include "experiments/problems/parts/draw.h"

/* How many operands there are, and FP4_OPERAND_A, _B or _B2 with all its batches. */
int fp4_inputs_operand_count(const fp4_inputs *inputs);
fp4_drawn_operand fp4_inputs_operand(const fp4_inputs *inputs, int operand);

/* A view of one batch. Each factor is its B's tensor scale. */
fp4_product fp4_inputs_product(const fp4_inputs *inputs, int64_t batch);

/* Draws A from `from[0]` and each B from `from[1]`, and gives each one's tensor scale. */
fp4_status fp4_product_draw(fp4_inputs *inputs, const fp4_distribution from[2], fp4_draw draw,
                            float tensor_scales[FP4_OPERAND_COUNT], fp4_error *error);

extern const fp4_problem_judge fp4_product_judge;

#endif

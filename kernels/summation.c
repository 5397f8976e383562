#include "kernels/summation.h"

#include "kernels/gate.h"

/* Which value of a step the instructions meet at `position`, 16 positions to an instruction.
 * Lane t of a quad holds values 32 t to 32 t + 31 as four words of eight. Widening a word gives
 * the pairs (0, 4), (1, 5), (2, 6) and (3, 7), and each pair fills positions 2 t and 2 t + 1 of
 * half an instruction. */
static int step_source(int position) {
    int pair = position / 8;
    int lane = position % 8 / 2;
    return 32 * lane + 8 * (pair / 4) + pair % 4 + 4 * (position % 2);
}

void fp4_order_step(float *values) {
    float given[FP4_STEP];
    memcpy(given, values, sizeof given);
#pragma GCC unroll 128
    for (int position = 0; position < FP4_STEP; position++)
        values[position] = given[step_source(position)];
}

/* Past the end of K, a step holds zeros. */
static void gather_step(const fp4_matrix *matrix, int64_t row, int64_t first, float *ordered) {
    int64_t left = matrix->cols - first;
    memset(ordered, 0, FP4_STEP * sizeof *ordered);
    fp4_matrix_values(matrix, row, first, left < FP4_STEP ? left : FP4_STEP, ordered);
    fp4_order_step(ordered);
}

void fp4_summation_add_part(const fp4_tensor_core *core, const fp4_product *product, int64_t row,
                            int64_t col, int64_t first_step, int64_t end_step, float *totals) {
    int products = product->gated ? 2 : 1;
    float sums[2] = {0, 0};
    int64_t first = first_step * FP4_STEP;
    while (first < end_step * FP4_STEP && first < product->a.cols) {
        float a[FP4_STEP];
        float b[FP4_STEP];
        gather_step(&product->a, row, first, a);
        for (int p = 0; p < products; p++) {
            gather_step(&product->b[p], col, first, b);
            sums[p] = fp4_tensor_core_dot(core, FP4_BF16, sums[p], a, b, FP4_STEP);
        }
        first += FP4_STEP;
    }
    totals[0] += sums[0];
    totals[1] += sums[1];
}

float fp4_summation_replay(const fp4_summation *order, const fp4_tensor_core *core,
                           const fp4_product *product, int64_t row, int64_t col) {
    float totals[2] = {0, 0};
    for (int64_t outer = 0; outer < order->outer_parts; outer++) {
        float run[2] = {0, 0};
        for (int inner = 0; inner < order->inner_parts; inner++) {
            int64_t first = (outer * order->inner_parts + inner) * order->part_steps;
            fp4_summation_add_part(core, product, row, col, first, first + order->part_steps, run);
        }
        totals[0] += run[0];
        totals[1] += run[1];
    }
    return fp4_replay_epilogue(product, totals);
}

static float factor_of(const fp4_matrix *b) {
    return b->tensor_scale.scaling == FP4_MULTIPLIES ? b->tensor_scale.value : 1.0f;
}

float fp4_replay_epilogue(const fp4_product *product, const float *sums) {
    float x = sums[0] * factor_of(&product->b[0]);
    return product->gated ? fp4_gate(x, sums[1] * factor_of(&product->b[1])) : x;
}

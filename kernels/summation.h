/* The order in which the tensor-core kernels sum K, and its replay on the CPU. */
#ifndef FP4_KERNELS_SUMMATION_H
#define FP4_KERNELS_SUMMATION_H

#include "reference/matrix.h"
#include "reference/tensor_core.h"

FP4_BEGIN_C

/* A warp takes K in steps of this many values: 32 for each lane of a quad, in 8 instructions. */
#define FP4_STEP 128

/* Puts a step's values in the order in which the instructions meet them. */
void fp4_order_step(float *values);

/* K is cut into parts of `part_steps` steps, each summed from zero by a tensor core. Runs of
 * `inner_parts` are added in ascending order in f32, and then so are the `outer_parts` runs. */
typedef struct fp4_summation {
    int part_steps, inner_parts, outer_parts;
} fp4_summation;

/* Sums those steps from zero, and adds the result for each B to its f32 in `totals[2]`. */
void fp4_summation_add_part(const fp4_tensor_core *core, const fp4_product *product, int64_t row,
                            int64_t col, int64_t first_step, int64_t end_step, float *totals);

/* One output before its rounding: the sums in that order, times their factors, through the gate. */
float fp4_summation_replay(const fp4_summation *order, const fp4_tensor_core *core,
                           const fp4_product *product, int64_t row, int64_t col);

/* What every kernel does with its f32 sums, one for each B. */
float fp4_replay_epilogue(const fp4_product *product, const float *sums);

FP4_END_C
#endif

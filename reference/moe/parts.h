/* A layer's sizes, and its experts as weight-only products. */
#ifndef FP4_REFERENCE_MOE_PARTS_H
#define FP4_REFERENCE_MOE_PARTS_H

#include <math.h>

#include "reference/linear.h"
#include "reference/moe.h"

static inline int64_t fp4_moe_width(const fp4_moe *moe) { /* I */
    return moe->down.matrix.cols;
}

static inline int fp4_moe_is_gated(const fp4_moe *moe) {
    return moe->activation != FP4_RELU2;
}

/* Inf if there is none. */
static inline float fp4_moe_limit(const fp4_moe *moe) {
    if (moe->limit != 0)
        return moe->limit;
    return moe->activation == FP4_GPT_OSS ? FP4_GPT_OSS_LIMIT : INFINITY;
}

/* The rows of an expert's first matrix that make one h. Without a gate, both are the up row. */
typedef struct fp4_gate_rows {
    int64_t gate, up;
} fp4_gate_rows;

static inline fp4_gate_rows fp4_moe_gate_rows(const fp4_moe *moe, int64_t col) {
    if (!fp4_moe_is_gated(moe))
        return (fp4_gate_rows){col, col};
    return moe->interleaved ? (fp4_gate_rows){2 * col, 2 * col + 1}
                            : (fp4_gate_rows){col, fp4_moe_width(moe) + col};
}

/* The rest take `moe`'s gate_up or down as `stack`. */
static inline int64_t fp4_expert_rows(const fp4_moe *moe, const fp4_experts *stack) {
    return stack->matrix.rows / moe->experts;
}

fp4_tensor_scale fp4_expert_scale(const fp4_moe *moe, const fp4_experts *stack, int64_t expert,
                                  int64_t row);

/* `a` times one row of an expert's matrix. */
fp4_linear fp4_expert_row(const fp4_moe *moe, const fp4_experts *stack, int64_t expert, int64_t row,
                          fp4_floats a);

/* `a` times all its rows. `scales` has room for a float a row. */
fp4_linear fp4_expert_product(const fp4_moe *moe, const fp4_experts *stack, int64_t expert,
                              fp4_floats a, float *scales);

static inline fp4_floats fp4_floats_row(fp4_floats floats, int64_t row) {
    const char *values = floats.values;
    return (fp4_floats){floats.type, 1, floats.cols,
                        values + row * floats.cols * fp4_dtype_size(floats.type)};
}

#endif

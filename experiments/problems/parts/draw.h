/* Drawing a whole operand, a row at a time on all threads. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_DRAW_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_DRAW_H

#include "experiments/problems/parts/rows.h"

/* How an operand is drawn. */
typedef struct fp4_distribution {
    fp4_row_drawer floats, codes; /* one of them */
    int freedom;                  /* with `scale`, the bell that `floats` draws from, if any */
    double scale;
} fp4_distribution;

// clang-format off
#define FP4_NORMAL_VALUES {.floats = fp4_draw_bell, .scale = 1}
#define FP4_LAYER_ACTIVATIONS {.floats = fp4_draw_outliers, .freedom = 3, .scale = 1}
#define FP4_LAYER_WEIGHTS {.floats = fp4_draw_bell, .freedom = 5, .scale = 0.02}
// clang-format on

/* Where an operand goes: its bf16 values, its codes and scales, or both. */
typedef struct fp4_drawn_operand {
    fp4_format format;
    int64_t rows, cols;
    uint16_t *values;
    uint8_t *data, *scales;
    float tensor_scale; /* 1, unless floats were quantized under one; it multiplies */
} fp4_drawn_operand;

fp4_status fp4_draw_operand(fp4_drawn_operand *operand, const fp4_distribution *from,
                            fp4_random random, fp4_error *error);

/* Fills the codes and scales from `values`, by mx-even or nv-torchao-global. */
fp4_status fp4_quantize_operand(fp4_drawn_operand *operand, const uint16_t *values,
                                fp4_error *error);

#endif

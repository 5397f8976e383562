/* The definition of each recipe: how it picks its scales, and how it rounds to codes. */
#ifndef FP4_REFERENCE_RECIPES_H
#define FP4_REFERENCE_RECIPES_H

#include "reference/quantize.h"

typedef enum fp4_ties { FP4_TIES_EVEN, FP4_TIES_AWAY, FP4_TIES_TOWARD_ZERO } fp4_ties;

/* When a negative element gives code 8, which is -0. */
typedef enum fp4_minus_zero {
    FP4_MINUS_ZERO_KEPT,
    FP4_MINUS_ZERO_IF_ROUNDED, /* not where the scaled element is exactly zero */
    FP4_MINUS_ZERO_NEVER
} fp4_minus_zero;

typedef struct fp4_block_scale {
    uint8_t byte;
    float factor; /* takes an element to the range of the codes */
} fp4_block_scale;

typedef struct fp4_rules {
    const char *name;
    fp4_format format;
    fp4_scaling scaling;
    /* From the largest magnitude of the tensor; NULL with one level. */
    float (*tensor_scale)(float largest);
    /* From the largest magnitude of the block. */
    fp4_block_scale (*block_scale)(float largest, float tensor_scale);
    int skips_nan;      /* else a NaN makes the block's largest magnitude NaN */
    int factor_divides; /* else it multiplies */
    fp4_ties ties;
    fp4_minus_zero minus_zero;
} fp4_rules;

const fp4_rules *fp4_recipe_rules(fp4_recipe recipe); /* NULL for no recipe */

/* A tensor as one run of blocks, and where its codes and scales go. */
typedef struct fp4_quantizing {
    const fp4_rules *rules;
    float tensor_scale;
    fp4_dtype type;
    const void *values;
    uint8_t *data, *scales;
} fp4_quantizing;

/* Blocks [first, end), one element at a time. */
void fp4_quantize_plainly(const fp4_quantizing *job, int64_t first, int64_t end);

#endif

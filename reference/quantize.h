/* Quantizing by a named recipe, and dequantizing. */
#ifndef FP4_REFERENCE_QUANTIZE_H
#define FP4_REFERENCE_QUANTIZE_H

#include "reference/matrix.h"

FP4_BEGIN_C

typedef enum fp4_recipe {
    FP4_MX_EVEN,
    FP4_NV_TORCHAO,
    FP4_NV_TORCHAO_GLOBAL,
    FP4_MX_FLOOR,
    FP4_MX_RCEIL,
    FP4_MX_CEIL,
    FP4_MX_AITER,
    FP4_MX_OPENAI,
    FP4_MX_GGML,
    FP4_NV_TORCHAO_GLOBAL_CUDA,
    FP4_NV_MODELOPT,
    FP4_NV_VLLM,
    FP4_NV_LLMCOMPRESSOR,
    FP4_RECIPE_COUNT
} fp4_recipe;

const char *fp4_recipe_name(fp4_recipe recipe); /* such as "mx-even" */
fp4_status fp4_recipe_find(const char *name, fp4_recipe *recipe, fp4_error *error);
fp4_format fp4_recipe_format(fp4_recipe recipe);
fp4_scaling fp4_recipe_scaling(fp4_recipe recipe); /* FP4_UNSCALED unless it has two levels */

/* A row-major matrix of floats, in the host's byte order, at any alignment. */
typedef struct fp4_floats {
    fp4_dtype type;
    int64_t rows, cols;
    const void *values;
} fp4_floats;

/* Writes `data` and `scales`, sized as in fp4_matrix, and sets `result` to a view of them.
 * `calibrated` is NULL, or the tensor scale that a two-level recipe uses in place of its own, in
 * the recipe's direction. Here and elsewhere, `threads` = 0 means every core. */
fp4_status fp4_quantize(fp4_recipe recipe, const fp4_floats *input, const float *calibrated,
                        uint8_t *data, uint8_t *scales, fp4_matrix *result, int threads,
                        fp4_error *error);

/* Code, block scale and tensor scale combined exactly, then rounded once to `type`. */
fp4_status fp4_dequantize(const fp4_matrix *matrix, fp4_dtype type, void *values, int threads,
                          fp4_error *error);

FP4_END_C
#endif

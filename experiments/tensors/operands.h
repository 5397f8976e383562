/* The operands of a product, from files. */
#ifndef FP4_EXPERIMENTS_TENSORS_OPERANDS_H
#define FP4_EXPERIMENTS_TENSORS_OPERANDS_H

#include "experiments/tensors/tensor.h"
#include "reference/dense.h"

enum { FP4_OPERAND_A, FP4_OPERAND_B, FP4_OPERAND_B2, FP4_OPERAND_COUNT };

typedef struct fp4_operand_file {
    const char *name; /* NULL for no B2 */
    fp4_load_options options;
    int calibrated; /* a float operand is quantized under `tensor_scale` */
    float tensor_scale;
} fp4_operand_file;

typedef struct fp4_operand_files {
    fp4_operand_file operands[FP4_OPERAND_COUNT];
    int recipe_given; /* else mx-even, which is refused beside an NVFP4 operand */
    fp4_recipe recipe;
    int out_type_given; /* else bf16 for MXFP4 and f16 for NVFP4 */
    fp4_dtype out_type;
} fp4_operand_files;

typedef struct fp4_loaded_product {
    fp4_product product;
    fp4_recipe recipe;
    fp4_floats floats[FP4_OPERAND_COUNT]; /* NULL values where an operand came quantized */
} fp4_loaded_product;

/* Checks that the operands can be multiplied, and quantizes those that are floats. */
fp4_status fp4_product_load(fp4_pool *pool, const fp4_operand_files *files,
                            fp4_loaded_product *loaded, fp4_error *error);

/* The product that `gemm` and `diagnose` mean. It points into itself. */
typedef struct fp4_loaded_dense {
    fp4_dense dense; /* `linear` if A stays as it is or there is a bias, else `quantized.product` */
    int is_weight_only;
    fp4_loaded_product quantized; /* unless it is weight-only */
    fp4_linear linear;
} fp4_loaded_dense;

/* `bias` is a name, or NULL. */
fp4_status fp4_dense_load(fp4_pool *pool, const fp4_operand_files *files, int is_weight_only,
                          const char *bias, fp4_loaded_dense *loaded, fp4_error *error);

/* Loads what a kernel gave for it, as [M, N] even if it was stored as [N, M]. Unless
 * `out_type_given`, the product's out_type becomes the result's. */
fp4_status fp4_result_load(fp4_pool *pool, const char *name, int out_type_given,
                           fp4_loaded_dense *loaded, fp4_tensor *result, fp4_error *error);

#endif

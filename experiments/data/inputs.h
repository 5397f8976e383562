/* The operands of one task, in host memory and in the plain layout. */
#ifndef FP4_EXPERIMENTS_DATA_INPUTS_H
#define FP4_EXPERIMENTS_DATA_INPUTS_H

#include "experiments/files/operands.h"
#include "kernels/problem.h"

typedef struct fp4_input {
    int64_t rows; /* of all batches */
    uint8_t *data, *scales;
} fp4_input;

typedef struct fp4_inputs {
    fp4_task task;
    fp4_format format;
    int count; /* of operands */
    fp4_input operands[FP4_OPERAND_COUNT];
    uint16_t *a_bf16; /* mxfp4-mm only; operand A is what mx-even makes of it */
    int has_factors;
    float factors[2];
    fp4_pool memory;
} fp4_inputs;

/* Allocates zeroed operands for a valid task. Free them even if this fails. */
fp4_status fp4_inputs_create(const fp4_task *task, fp4_inputs *inputs, fp4_error *error);
void fp4_inputs_free(fp4_inputs *inputs);

/* Fills an operand from floats of its shape, and gives the recipe's tensor scale, or 1. */
fp4_status fp4_inputs_quantize(fp4_inputs *inputs, int operand, fp4_recipe recipe, fp4_dtype type,
                               const void *values, float *tensor_scale, fp4_error *error);

/* A view of one batch. Each factor is its B's tensor scale. */
fp4_product fp4_inputs_product(const fp4_inputs *inputs, int64_t batch);

/* Of the operands as a kernel is given them, each in one layout. */
int64_t fp4_task_bytes(const fp4_task *task);
int64_t fp4_task_operations(const fp4_task *task);
int64_t fp4_task_outputs(const fp4_task *task);

#endif

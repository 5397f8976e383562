/* The inputs of one call, in host memory and in the plain layout. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_INPUTS_H
#define FP4_EXPERIMENTS_HARNESS_DATA_INPUTS_H

#include "kernels/descriptor.h"
#include "support/pool.h"

typedef struct fp4_inputs {
    fp4_instance instance;
    /* The problem's arguments. A kernel is given the buffers in its table, and all that follows the
     * fp4_args. An optional buffer is left out by setting its pointer to NULL. */
    fp4_any_args host;
    fp4_pool memory;
} fp4_inputs;

/* Allocates the plain inputs of a valid instance, zeroed. Free them even if this fails. */
fp4_status fp4_inputs_create(const fp4_instance *instance, fp4_inputs *inputs, fp4_error *error);
void fp4_inputs_free(fp4_inputs *inputs);

#endif

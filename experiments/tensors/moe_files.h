/* A mixture-of-experts layer, from the names of its tensors on the command line. */
#ifndef FP4_EXPERIMENTS_TENSORS_MOE_FILES_H
#define FP4_EXPERIMENTS_TENSORS_MOE_FILES_H

#include "experiments/tensors/tensor.h"
#include "reference/moe.h"

typedef struct fp4_moe_files {
    const char *x, *ids, *weights;
    const char *stacks[2], *biases[2]; /* of gate-up and of down; a bias may be NULL */
    fp4_load_options options;          /* of both stacks */
} fp4_moe_files;

/* Completes a layer that has its activation, limit, order and output type, and validates it. */
fp4_status fp4_moe_load(fp4_pool *pool, const fp4_moe_files *files, fp4_moe *moe, fp4_error *error);

/* As fp4_result_load. */
fp4_status fp4_moe_result_load(fp4_pool *pool, const char *name, int out_type_given, fp4_moe *moe,
                               fp4_tensor *result, fp4_error *error);

#endif

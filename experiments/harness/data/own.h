/* A user's own operands, from files, as the data of a sweep. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_OWN_H
#define FP4_EXPERIMENTS_HARNESS_DATA_OWN_H

#include "experiments/tensors/operands.h"
#include "kernels/problem.h"
#include "support/line.h"

#define FP4_OWN_DATA_NAME "files"

typedef struct fp4_own_files {
    fp4_operand_files product;
    const char *bias; /* or NULL */
    int keeps_a;      /* --recipe none: nothing is to be quantized */
} fp4_own_files;

/* Zeroed, there is none. A testbench's `load` is given `problem`, and sets the rest. */
typedef struct fp4_own_data {
    fp4_pool pool;
    fp4_problem problem;
    int has_a;                            /* if not, A is drawn as in `outliers`, for any M */
    fp4_shape shape;                      /* M is 1 without an A */
    void *operands;                       /* the testbench's own, in `pool` */
    fp4_line warnings[FP4_OPERAND_COUNT]; /* each empty, or for the user to read */
} fp4_own_data;

#endif

/* A user's own operands, from files, as the data of a sweep. */
#ifndef FP4_EXPERIMENTS_DATA_OWN_H
#define FP4_EXPERIMENTS_DATA_OWN_H

#include "experiments/data/inputs.h"

#define FP4_OWN_DATA_NAME "files"

/* Zeroed, there is none. */
typedef struct fp4_own_data {
    fp4_pool pool;
    fp4_loaded_product loaded;
    int has_a; /* if not, A is drawn as in `outliers`, for any M */
    fp4_problem problem;
    fp4_shape shape; /* M is 1 without an A */
} fp4_own_data;

/* The operands decide the problem, and must have a shape that kernels take. A's name may be NULL.
 * Free `pool` even if this fails. */
fp4_status fp4_own_data_load(fp4_own_data *own, const fp4_operand_files *files, fp4_error *error);

/* How many of an operand's block scales lie outside the range that every kernel takes. */
int64_t fp4_own_data_strays(const fp4_own_data *own, int operand);

/* Fills operands that fp4_inputs_create made. Draw 0 is the data as given; for draw 1, each
 * operand's rows are rotated and A is negated, which keeps the values that decide a speed. */
fp4_status fp4_own_data_fill(const fp4_own_data *own, fp4_inputs *inputs, uint64_t seed, int draw,
                             fp4_error *error);

#endif

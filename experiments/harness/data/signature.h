/* How a user's function is called for a problem. Each buffer that has a file in a saved case is an
 * argument of that name, and "b.data" and "b.scales" are members of the argument "b".
 * python/fp4lab/_function/_structs.py mirrors these structs. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_SIGNATURE_H
#define FP4_EXPERIMENTS_HARNESS_DATA_SIGNATURE_H

#include "experiments/harness/data/generate.h"

#define FP4_MAX_ARGUMENTS 32

/* What a function copes with. Zeroed, there is no function. */
typedef struct fp4_abilities {
    int is_function;
    int is_general;      /* it takes all that the problem allows, not just what checkpoints hold */
    char keywords[1024]; /* its parameters, each between spaces */
} fp4_abilities;

typedef struct fp4_argument {
    char name[48];
    char literal[32]; /* its value in JSON, unless it is a tensor */
    const char *type; /* PyTorch's name for a tensor's */
    const void *start;
    int64_t bytes, rank, sizes[3];
    fp4_buffer_role role;
    int is_keyword; /* it is given only to a function that has such a parameter */
    int is_uniform; /* its last dimension repeats one value, and is dropped */
} fp4_argument;

typedef struct fp4_arguments {
    int64_t count;
    fp4_argument items[FP4_MAX_ARGUMENTS];
} fp4_arguments;

typedef struct fp4_signature {
    const char *suite; /* with `data`, what a function is timed on by default */
    fp4_data data;
    int has_stacks; /* its weights keep their leading dimension when L is 1 */
    /* The rest are optional. Options that stay at their defaults for a function that lacks them: */
    const char *options[FP4_MAX_OPTIONS];
    const char *file_prefix; /* that its buffers' files have, and its parameters lack */
    /* Adds what the table of buffers names no file for. */
    void (*add)(const fp4_instance *instance, const fp4_args *args, const fp4_abilities *abilities,
                fp4_arguments *arguments);
    /* Takes out of generated inputs what the function could not know of, besides optional buffers.
     */
    void (*simplify)(fp4_inputs *inputs, const fp4_abilities *abilities);
} fp4_signature;

/* A '-' in the name stands for a '_'. */
int fp4_takes_keyword(const fp4_abilities *abilities, const char *name);

/* Leaves the inputs as they are if there is no function. */
void fp4_inputs_simplify(fp4_inputs *inputs, const fp4_abilities *abilities);

void fp4_list_arguments(const fp4_instance *instance, const fp4_args *args,
                        const fp4_abilities *abilities, fp4_arguments *arguments);

/* For `add`. A value is a keyword, or a member if its name has a dot. Its first value stays. */
void fp4_add_value(fp4_arguments *arguments, const char *name, const char *literal);

/* The tensor scale of the argument `of`, unless `factors` is NULL: [matrices, bands], or [bands] if
 * `matrices` is 0. */
typedef struct fp4_factors {
    const float *values;
    int64_t matrices, bands;
    int is_uniform, divides;
} fp4_factors;

void fp4_add_factors(fp4_arguments *arguments, const char *of, fp4_factors factors);

#endif

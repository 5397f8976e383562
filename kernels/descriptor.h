/* The descriptor that variants/<problem>/problem.c defines, as fp4_<problem>_problem. It is
 * private: applications see a problem through problem.h and instance.h. */
#ifndef FP4_KERNELS_DESCRIPTOR_H
#define FP4_KERNELS_DESCRIPTOR_H

#include <stddef.h>

#include "kernels/instance.h"
#include "reference/layouts.h"

FP4_BEGIN_C

#define FP4_MAX_BUFFERS 24

typedef struct fp4_option_spec {
    const char *name; /* NULL ends a problem's list */
    const char *meaning;
    int preset, least, most;
    const char *const *names; /* optional: one for each value, from 0 */
    int is_of_data;           /* it changes only the generated data, so plans do not learn it */
} fp4_option_spec;

typedef enum fp4_buffer_role {
    FP4_WEIGHT,     /* under `constant_weights` a kernel may read it before its predecessor ends */
    FP4_ACTIVATION, /* the predecessor writes it */
    FP4_OUTPUT      /* each problem has one */
} fp4_buffer_role;

typedef enum fp4_buffer_type {
    FP4_HOLDS_BYTES,
    FP4_HOLDS_BF16,
    FP4_HOLDS_F32,
    FP4_HOLDS_I32,
    FP4_HOLDS_OUT_TYPE
} fp4_buffer_type;

typedef struct fp4_buffer_spec fp4_buffer_spec;

/* How a buffer is made of the plain ones. */
typedef struct fp4_buffer_layout {
    int64_t (*bytes)(const fp4_buffer_spec *buffer, const fp4_instance *instance);
    /* `plain` is the problem's arguments, with its plain buffers in the host's memory. */
    fp4_status (*convert)(const fp4_buffer_spec *buffer, const fp4_instance *instance,
                          const fp4_args *plain, uint8_t padding, uint8_t *to, fp4_error *error);
    int has_padding; /* which may hold anything, so checks poison it */
} fp4_buffer_layout;

struct fp4_buffer_spec {
    const char *name; /* as the arguments spell it; NULL ends a problem's table */
    size_t place;     /* of its pointer in the arguments */
    fp4_buffer_role role;
    unsigned form; /* the FP4_READS_* bit of the steps that read it; 0 if all do */
    fp4_buffer_type type;
    /* In elements, before any layout. The batches follow one another. */
    fp4_extent (*extent)(const fp4_instance *instance);
    const char *file;                /* in a saved case, without ".npy"; or NULL */
    const fp4_buffer_layout *layout; /* NULL if it is plain */
    size_t source;                   /* the place of the buffer that the layout rearranges */
    int is_optional;                 /* its pointer may be NULL, and floors do not count it */
    int alignment;                   /* that operators ask of it; 0 for the device's */
};

/* The `name` and `place` of a member of fp4_args, and of a problem's own arguments. */
#define FP4_ARG(member) #member, offsetof(fp4_args, member)
#define FP4_ARG_OF(type, member) #member, offsetof(type, member)

/* Room for any problem's arguments, which begin with an fp4_args. */
typedef struct fp4_any_args {
    fp4_args args;
    void *more[32];
} fp4_any_args;

typedef struct fp4_descriptor {
    fp4_problem id;
    fp4_problem_info info;
    const char *summary;    /* one line */
    int k_multiple;         /* N is always a multiple of 16 */
    int has_batches;        /* whether L may be over 1 */
    int plain_is_redundant; /* its other forms of the weights hold all of them */
    int keeps_activations;  /* in 16 bits, so it cannot multiply as bytes */
    size_t args_bytes;      /* of its own arguments, if it has more than fp4_args */
    fp4_option_spec options[FP4_MAX_OPTIONS + 1];
    fp4_buffer_spec buffers[FP4_MAX_BUFFERS + 1];

    /* The rest are optional. Further rules, on sizes and options that are each in range: */
    fp4_status (*validate)(const fp4_instance *instance, fp4_error *error);
    /* In place of 2 M N K L for each product: */
    int64_t (*operations)(const fp4_instance *instance);
    /* How much of a plain input a call cannot avoid reading, in place of all of it: */
    int64_t (*read_bytes)(const fp4_buffer_spec *buffer, const fp4_instance *instance);
} fp4_descriptor;

/* Written by the build. Sorted by name, and ends with NULL. */
extern const fp4_descriptor *const fp4_descriptors[];

const fp4_descriptor *fp4_descriptor_of(fp4_problem problem); /* or NULL */
fp4_status fp4_shape_validate(fp4_shape shape, int k_multiple, fp4_error *error);

int fp4_option_index(const fp4_descriptor *problem, const char *name); /* or -1 */
fp4_error fp4_option_value(const fp4_option_spec *option, int value);
fp4_error fp4_option_choices(const fp4_option_spec *option); /* such as "0,1" or "1..8" */

/* With the options of the data at their defaults. */
fp4_instance fp4_instance_as_planned(fp4_instance instance);

/* From the text of a row. It has the default output type, and no shape. */
fp4_status fp4_instance_named(const char *problem, const char *options, fp4_instance *instance,
                              fp4_error *error);

/* These take a valid instance. */
const fp4_buffer_spec *fp4_buffers_of(const fp4_instance *instance);
const fp4_buffer_spec *fp4_output_of(const fp4_instance *instance);
int64_t fp4_plain_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance);
int64_t fp4_buffer_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance);
int64_t fp4_instance_outputs(const fp4_instance *instance);

/* For the floors: the bytes that a call must read, of one buffer and in all, and its operations. */
int64_t fp4_floor_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance);
int64_t fp4_instance_bytes(const fp4_instance *instance);
int64_t fp4_instance_operations(const fp4_instance *instance);

size_t fp4_args_bytes(fp4_problem problem);

/* The pointer at a place in a problem's arguments. */
void *fp4_args_get(const fp4_args *args, size_t place);
void fp4_args_set(fp4_args *args, size_t place, const void *pointer);

FP4_END_C

#endif

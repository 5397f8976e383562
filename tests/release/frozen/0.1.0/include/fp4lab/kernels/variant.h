/* The descriptor that a variant's file exports. */
#ifndef FP4_KERNELS_VARIANT_H
#define FP4_KERNELS_VARIANT_H

#include "fp4lab/kernels/runtime.h"
#include "fp4lab/reference/matrix.h"

FP4_BEGIN_C

#define FP4_VARIANT_VERSION 1
#define FP4_MAX_PARAMETERS 8
#define FP4_MAX_CHOICES 16

/* As a parameter's default: the plan chooses a value from the shape. */
#define FP4_BY_SHAPE (-1)

typedef struct fp4_parameter {
    const char *name; /* NULL ends a variant's list */
    const char *meaning;
    int preset; /* the default: one of the choices, or FP4_BY_SHAPE */
    int count;
    int choices[FP4_MAX_CHOICES];
} fp4_parameter;

/* A value for each of a variant's parameters, in their order. */
typedef struct fp4_config {
    int values[FP4_MAX_PARAMETERS];
} fp4_config;

typedef struct fp4_variant fp4_variant;

/* Plain data that owns nothing: it may be copied, and needs no release. */
typedef struct fp4_plan {
    /* Set before the variant's `plan` runs. `auto` replaces `variant` with the one it picks. */
    const fp4_variant *variant;
    fp4_device *device;
    fp4_task task;

    /* Set by `plan`; zero before. */
    int64_t workspace_bytes, state_bytes, prepared_bytes;
    int64_t tile_rows, tile_cols; /* of C, per block; a replayed sample touches every tile */
    int overlaps;                 /* its first kernel may start before earlier work ends */
    int unconfirmed_model;        /* `replay` rests on a model that no such card has confirmed */
    double expected_clocks;       /* a guess at its time, to rank plans by; 0 if it has none */
    char note[160];               /* for the reader of a result, such as what `auto` picked */
    int64_t details[32];          /* the variant's own, for `launch` and `replay` */
} fp4_plan;

struct fp4_variant {
    int version;      /* FP4_VARIANT_VERSION */
    const char *name; /* <problem>/<target>/<step>: for a built-in variant, its file's path */
    const char *idea; /* one line */
    fp4_parameter parameters[FP4_MAX_PARAMETERS];

    /* The task is valid and each value is one of its choices or FP4_BY_SHAPE, which `plan`
     * replaces with the value that it takes. FP4_UNSUPPORTED, with the reason, skips the case. */
    fp4_status (*plan)(fp4_plan *plan, fp4_config *config, fp4_error *error);

    /* Queues one call on args->stream: no allocation, and no waiting for the device. */
    fp4_status (*launch)(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

    /* Optional. One output of one batch as this plan sums it, before the rounding to the output
     * type. A is already quantized, and each factor is its B's tensor scale. Thread-safe. */
    float (*replay)(const fp4_plan *plan, const fp4_product *product, int64_t row, int64_t col);

    /* Optional, for yardsticks only: untimed work that fills args->prepared from the operands. */
    fp4_status (*prepare)(const fp4_plan *plan, const fp4_args *args, fp4_error *error);
};

/* A file defines its descriptor with `FP4_VARIANT = {...};`. The build gives each built-in
 * variant a symbol of its own. */
#ifndef FP4_VARIANT_SYMBOL
#define FP4_VARIANT_SYMBOL fp4_plugin_variant
#endif
extern const fp4_variant FP4_VARIANT_SYMBOL;
#define FP4_VARIANT const fp4_variant FP4_VARIANT_SYMBOL

int fp4_parameter_count(const fp4_variant *variant);
int fp4_parameter_index(const fp4_variant *variant, const char *name); /* or -1 */
fp4_config fp4_config_preset(const fp4_variant *variant);

/* Applies "name=value name=value" to `config`, and writes a configuration in that form. */
fp4_status fp4_config_parse(const fp4_variant *variant, const char *text, fp4_config *config,
                            fp4_error *error);
void fp4_config_format(const fp4_variant *variant, const fp4_config *config, char *text, int size);

/* Validates the task and the configuration, then plans. On success `config` holds the values
 * taken. Call `launch`, `replay` and `prepare` through plan->variant. */
fp4_status fp4_plan_create(const fp4_variant *variant, fp4_device *device, const fp4_task *task,
                           fp4_config *config, fp4_plan *plan, fp4_error *error);

FP4_END_C
#endif

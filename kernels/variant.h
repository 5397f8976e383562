/* The descriptor that a variant's file exports. */
#ifndef FP4_KERNELS_VARIANT_H
#define FP4_KERNELS_VARIANT_H

#include "kernels/instance.h"
#include "kernels/runtime.h"
#include "reference/matrix.h"

FP4_BEGIN_C

#define FP4_VARIANT_VERSION 2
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

/* The forms of the operands that a variant's plans may read. */
enum {
    FP4_READS_A = 1,          /* A in the plain layout */
    FP4_READS_PLAIN_B = 2,    /* B's `data` and `scales` */
    FP4_READS_SHUFFLED_B = 4, /* B's `shuffled_data` and `shuffled_scales` */
    FP4_READS_SHUFFLED_A = 8, /* A's `shuffled_scales` */
    FP4_READS_PACKED_B = 16   /* B in its problem's private layout */
};

/* The shapes that a step's idea is for. */
typedef enum fp4_regime {
    FP4_ANY_SHAPE,
    FP4_FEW_TOKENS,  /* M up to 32 */
    FP4_MANY_TOKENS, /* M over 32 */
    FP4_SHORT_K,     /* K up to 1024 */
    FP4_LONG_K       /* K over 1024 */
} fp4_regime;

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

/* In a problem with options, only this many details are the variant's. The rest hold the options.
 */
#define FP4_DETAILS_BESIDE_OPTIONS 28

/* For `plan`, `launch` and the replays. A plan that cannot honour a value must decline the case. */
fp4_instance fp4_plan_instance(const fp4_plan *plan);
int fp4_plan_option(const fp4_plan *plan, const char *name); /* as fp4_instance_option */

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

    /* A descriptor of version 1 ends here, so read these through fp4_variant_current. */
    unsigned reads;        /* FP4_READS_* bits; 0 if it may read any buffer */
    const char *builds_on; /* the step to which it adds its idea, such as "04_fused", or NULL */
    fp4_regime regime;
    const char *kernel; /* "file: function" if its kernel is not in its own file, or NULL */

    /* Optional. `replay` for a problem whose operands are no fp4_product: the header of its
     * arguments names their type. */
    float (*replay_operands)(const fp4_plan *plan, const void *operands, int64_t row, int64_t col);
};

/* A file defines its descriptor with `FP4_VARIANT = {...};`. The build gives each built-in
 * variant a symbol of its own. */
#ifndef FP4_VARIANT_SYMBOL
#define FP4_VARIANT_SYMBOL fp4_plugin_variant
#endif
extern const fp4_variant FP4_VARIANT_SYMBOL;
#define FP4_VARIANT const fp4_variant FP4_VARIANT_SYMBOL

/* A copy of a descriptor of any version, in which the members that it lacks are zero. */
fp4_variant fp4_variant_current(const fp4_variant *variant);
fp4_status fp4_variant_check_version(const fp4_variant *variant, fp4_error *error);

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

/* The same with options other than the defaults. */
fp4_status fp4_plan_create_for(const fp4_variant *variant, fp4_device *device,
                               const fp4_instance *instance, fp4_config *config, fp4_plan *plan,
                               fp4_error *error);

/* What a variant's `plan` is given. */
fp4_plan fp4_plan_blank(const fp4_variant *variant, fp4_device *device,
                        const fp4_instance *instance);

FP4_END_C
#endif

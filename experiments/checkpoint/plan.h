/* Which of a model's tensors are quantized. A checkpoint does not record its modules' classes, so
 * this goes by names and shapes. */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_PLAN_H
#define FP4_EXPERIMENTS_CHECKPOINT_PLAN_H

#include "experiments/tensors/catalog.h"
#include "experiments/tensors/config.h"
#include "experiments/tensors/names.h"

/* All but the first are reasons to keep a tensor as it is. */
typedef enum fp4_fate {
    FP4_QUANTIZED,
    FP4_KEPT_EMBEDDING,
    FP4_KEPT_OUTPUT,
    FP4_KEPT_ROUTER,
    FP4_KEPT_NORM,
    FP4_KEPT_EXCLUDED,
    FP4_KEPT_RAGGED, /* K is no multiple of the block */
    FP4_KEPT_STACK,  /* experts in one tensor, of a model that cannot be loaded otherwise */
    FP4_KEPT_OTHER,  /* not the matrix of a layer */
    FP4_FATE_COUNT
} fp4_fate;

const char *fp4_fate_name(fp4_fate fate); /* such as "routers" */

typedef struct fp4_planned {
    fp4_entry entry;
    const char *layer;    /* NULL unless it is a float matrix named LAYER.weight */
    fp4_fate usual, fate; /* without the user's patterns, and with them */
    /* A ring of the quantized layers that servers fuse, and that so share a tensor scale. */
    const struct fp4_planned *next_fused;
} fp4_planned;

typedef struct fp4_model_plan {
    fp4_planned *tensors; /* sorted by name */
    int64_t count;
    fp4_model_config_scheme scheme;
} fp4_model_plan;

/* The patterns match a layer's name, or its end after a dot. One that matches none is an error. */
typedef struct fp4_layer_choice {
    fp4_format format;
    const fp4_patterns *include, *exclude;
} fp4_layer_choice;

fp4_status fp4_model_plan_make(fp4_pool *pool, const fp4_catalog *catalog,
                               const fp4_model_config *config, const fp4_layer_choice *choice,
                               fp4_model_plan *plan, fp4_error *error);

/* The part of the plan that config.json records. */
fp4_status fp4_model_plan_describe(fp4_pool *pool, fp4_model_plan *plan, fp4_error *error);

/* What follows a layer's last dot. */
const char *fp4_layer_leaf(const char *layer);

#endif

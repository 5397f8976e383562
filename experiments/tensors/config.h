/* A model's config.json, as transformers reads it. Without jansson, each call fails. */
#ifndef FP4_EXPERIMENTS_TENSORS_CONFIG_H
#define FP4_EXPERIMENTS_TENSORS_CONFIG_H

#include <stdio.h>

#include "reference/formats.h"
#include "support/pool.h"

#define FP4_CONFIG_FILE "config.json"

typedef struct fp4_model_config {
    const char *text, *model_type; /* in the pool */
    int64_t vocabulary;            /* 0 if it is not given */
    int ties_embeddings;           /* the output layer may be the embedding itself */
    int is_quantized;
} fp4_model_config;

fp4_status fp4_model_config_read(fp4_pool *pool, const char *path, fp4_model_config *config,
                                 fp4_error *error);

/* Weight-only FP4 in compressed-tensors' terms. Both lists end with NULL, and hold modules'
 * classes, their names, or "re:" and a regular expression. */
typedef struct fp4_model_config_scheme {
    fp4_format format;
    const char **targets, **ignored;
    int unties_embeddings;
} fp4_model_config_scheme;

/* The config with a quantization_config added. */
fp4_status fp4_model_config_write(FILE *stream, const fp4_model_config *config,
                                  const fp4_model_config_scheme *scheme, fp4_error *error);

#endif

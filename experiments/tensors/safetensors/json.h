/* What this folder's writers share. */
#ifndef FP4_EXPERIMENTS_TENSORS_SAFETENSORS_JSON_H
#define FP4_EXPERIMENTS_TENSORS_SAFETENSORS_JSON_H

#ifdef FP4_HAVE_JANSSON

#include <jansson.h>
#include <stdio.h>

#include "experiments/tensors/array.h"

json_t *fp4_json_shape(const fp4_array *array); /* NULL means no memory */

/* Writes `root`, indented, and releases it. It fails if that is NULL or `incomplete` is set, as
 * after jansson was short of memory or given text that is not UTF-8. */
fp4_status fp4_json_write(FILE *stream, json_t *root, int incomplete, fp4_error *error);

#endif
#endif

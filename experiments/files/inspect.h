/* Listing the tensors of a file, and what is wrong with those that are FP4. */
#ifndef FP4_EXPERIMENTS_FILES_INSPECT_H
#define FP4_EXPERIMENTS_FILES_INSPECT_H

#include "experiments/files/tensor.h"

typedef struct fp4_listed {
    const char *name;
    fp4_array array; /* as stored; with no type_name for a Q that was named as a whole */

    /* The rest is set on the codes of a Q. */
    const char *convention; /* else NULL */
    const char *fault;      /* why it cannot be loaded, or NULL */
    fp4_format format;
    fp4_array shape; /* in elements */
    fp4_tensor_scale tensor_scale;
    int scale_per_matrix; /* then `tensor_scale` is the first */
    int64_t nan_scales, negative_scales;
    int64_t nan_row, nan_block; /* of the first */
} fp4_listed;

typedef struct fp4_listing {
    fp4_listed *items; /* in the pool */
    int64_t count;
} fp4_listing;

/* `name` is a file, a checkpoint, or anything that fp4_tensor_load takes. */
fp4_status fp4_inspect(fp4_pool *pool, const char *name, const fp4_load_options *options,
                       fp4_listing *listing, fp4_error *error);

#endif

/* Listing the tensors of a file, and what is wrong with those that are FP4. */
#ifndef FP4_EXPERIMENTS_TENSORS_INSPECT_H
#define FP4_EXPERIMENTS_TENSORS_INSPECT_H

#include <stdio.h>

#include "experiments/tensors/stored.h"

typedef struct fp4_listed {
    const char *name;
    fp4_array array;        /* as stored; with no type_name for a Q that was named as a whole */
    const fp4_entry *entry; /* NULL unless a whole catalog is listed */
    const char *layer;      /* the name without the suffix of codes or of a weight; with `entry` */
    int is_part;            /* it is the scales, tensor scale or mark of another item */

    /* The rest is set on the codes of a Q. */
    const char *convention; /* else NULL */
    const char *fault;      /* why it cannot be loaded, or NULL */
    const fp4_entry *parts[FP4_STORED_PARTS];
    int layouts;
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

/* A survey reads every block scale, to count the NaN and negative ones. */
typedef enum fp4_depth { FP4_HEADERS_ONLY, FP4_SURVEY_SCALES } fp4_depth;

/* An item for each entry, in their order. */
fp4_status fp4_catalog_list(fp4_pool *pool, const fp4_catalog *catalog,
                            const fp4_load_options *options, fp4_depth depth, fp4_listing *listing,
                            fp4_error *error);

/* `name` is a file, a checkpoint, or anything that fp4_tensor_load takes. */
fp4_status fp4_inspect(fp4_pool *pool, const char *name, const fp4_load_options *options,
                       fp4_depth depth, fp4_listing *listing, fp4_error *error);

/* Items that differ only in the numbers in their names, such as one matrix of every expert. */
typedef struct fp4_name_group {
    const char *pattern; /* with * for each number */
    const fp4_listed *first;
    int64_t count;
} fp4_name_group;

/* Takes families of one item each, and leaves them merged and sorted by pattern. Parts are left
 * out, and an item with NaN or negative scales stays on its own. */
fp4_status fp4_families_merge(fp4_pool *pool, fp4_name_group *families, int64_t *count,
                              fp4_error *error);

/* For the listing of a safetensors catalog: where each tensor lies, and how each layer is read. */
fp4_status fp4_listing_write_json(FILE *stream, const fp4_listing *listing, fp4_error *error);

#endif

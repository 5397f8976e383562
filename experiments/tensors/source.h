/* What a tensor's name on the command line refers to. */
#ifndef FP4_EXPERIMENTS_TENSORS_SOURCE_H
#define FP4_EXPERIMENTS_TENSORS_SOURCE_H

#include <stddef.h>

#include "support/pool.h"

typedef enum fp4_source_kind {
    FP4_SOURCE_NPY,
    FP4_SOURCE_PREFIX,
    FP4_SOURCE_CATALOG
} fp4_source_kind;

typedef struct fp4_source {
    fp4_source_kind kind;
    const char *path; /* or the prefix */
    const char *name; /* in a catalog; NULL if none was given */
} fp4_source;

/* Goes by which files exist, since both paths and names may hold colons. */
fp4_status fp4_source_find(fp4_pool *pool, const char *text, fp4_source *source, fp4_error *error);

/* Where the indices that end `text`, such as "[2][0]", begin. */
size_t fp4_start_of_indices(const char *text);

/* The .npy files that `text` would be read from; none if it names something else. A safetensors
 * file is not among them, since writing a tensor to it keeps the others. */
enum { FP4_MOST_NPY_FILES = 4 };
fp4_status fp4_source_npy_files(fp4_pool *pool, const char *text,
                                const char *files[FP4_MOST_NPY_FILES], fp4_error *error);

/* Whether it is a checkpoint's folder, or PATH:NAME where PATH exists. Files under such a prefix
 * would hide the real tensors. */
int fp4_names_checkpoint(fp4_pool *pool, const char *text);

#endif

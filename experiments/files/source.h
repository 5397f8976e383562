/* What a tensor's name on the command line refers to. */
#ifndef FP4_EXPERIMENTS_FILES_SOURCE_H
#define FP4_EXPERIMENTS_FILES_SOURCE_H

#include "experiments/files/pool.h"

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

#endif

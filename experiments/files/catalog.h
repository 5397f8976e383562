/* The named tensors of a safetensors or GGUF file, or of a sharded checkpoint. */
#ifndef FP4_EXPERIMENTS_FILES_CATALOG_H
#define FP4_EXPERIMENTS_FILES_CATALOG_H

#include "experiments/files/array.h"
#include "experiments/files/pool.h"

typedef struct fp4_entry {
    const char *name;
    fp4_array array;
    int64_t bytes; /* known for FP4_ELEMENT_OTHER too, unless the type is newer than this code */
} fp4_entry;

typedef enum fp4_container { FP4_SAFETENSORS, FP4_SHARDS, FP4_GGUF } fp4_container;

/* All of it lies in the pool that it was read with. */
typedef struct fp4_catalog {
    fp4_container container;
    fp4_entry *entries; /* sorted by name */
    int64_t count;
    const char *metadata; /* of a safetensors file, as JSON; or NULL */
    int partial;          /* one shard of several: a tensor's scales may be elsewhere */
} fp4_catalog;

/* `path` is a safetensors or GGUF file, a checkpoint's index, or its directory. With `wanted`, the
 * start of some names, the catalog holds at least those tensors, from whichever shards of the
 * checkpoint they are in, and other shards need not exist. Messages name the file. */
fp4_status fp4_catalog_read(fp4_pool *pool, const char *path, const char *wanted,
                            fp4_catalog *catalog, fp4_error *error);

/* For parsers. Fails if a name occurs twice. */
fp4_status fp4_catalog_sort(fp4_catalog *catalog, fp4_error *error);

/* The tensor whose name is `stem` followed by `suffix`, or NULL. */
const fp4_entry *fp4_catalog_find(const fp4_catalog *catalog, const char *stem, const char *suffix);

#endif

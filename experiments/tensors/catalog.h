/* The named tensors of a safetensors or GGUF file, or of a sharded checkpoint. */
#ifndef FP4_EXPERIMENTS_TENSORS_CATALOG_H
#define FP4_EXPERIMENTS_TENSORS_CATALOG_H

#include "experiments/tensors/array.h"
#include "support/pool.h"

/* What a header, or a tensor beside them, says of a layer's codes. Producers that share names and
 * types differ in these. */
enum {
    FP4_MARK_COMFY = 1,        /* ComfyUI's NVFP4 */
    FP4_MARK_MODELOPT = 2,     /* ModelOpt's single-file export */
    FP4_MARK_PLAIN = 4,        /* the scales are */
    FP4_MARK_BLOCKED = 8,      /* likewise */
    FP4_MARK_TENSOR_SCALE = 16 /* it has one */
};

typedef struct fp4_entry {
    const char *name;
    fp4_array array;
    int64_t bytes;    /* known for FP4_ELEMENT_OTHER too, unless the type is newer than this code */
    const char *file; /* that holds it; NULL if the catalog was parsed from memory */
    int64_t offset;   /* in a safetensors file */
    int marks;
    const char *doubt; /* why its marks are not those of an FP4 layer, or NULL */
} fp4_entry;

typedef enum fp4_container { FP4_SAFETENSORS, FP4_SHARDS, FP4_GGUF } fp4_container;

/* All of it lies in the pool that it was read with. */
typedef struct fp4_catalog {
    fp4_container container;
    fp4_entry *entries; /* sorted by name */
    int64_t count;
    const char *metadata; /* of a safetensors file, as JSON; or NULL */
    int marks;            /* those of that metadata which cover all its layers */
    int partial;          /* it lacks some shards, where a tensor's scales may be */
} fp4_catalog;

/* `path` is a safetensors or GGUF file, a checkpoint's index, or its directory. With `wanted`, the
 * start of some names, the catalog holds at least those tensors, from whichever shards of the
 * checkpoint they are in, and other shards need not exist. Messages name the file. */
fp4_status fp4_catalog_read(fp4_pool *pool, const char *path, const char *wanted,
                            fp4_catalog *catalog, fp4_error *error);

/* Whether `path` is a directory that fp4_catalog_read would find a checkpoint in. */
int fp4_is_checkpoint_folder(const char *path);

/* The index that lists the shard at `path`, or NULL. */
const char *fp4_shard_index(fp4_pool *pool, const char *path);

/* Maps and parses one file, whatever other shards there may be. */
fp4_status fp4_catalog_read_file(fp4_pool *pool, const char *path, fp4_catalog *catalog,
                                 fp4_error *error);

/* Gives back the memory of an entry of a mapped file, which is read again if it is touched. */
void fp4_entry_release(const fp4_entry *entry);

/* For parsers. Fails if a name occurs twice. */
fp4_status fp4_catalog_sort(fp4_catalog *catalog, fp4_error *error);

/* The tensor whose name is `stem` followed by `suffix`, or NULL. */
const fp4_entry *fp4_catalog_find(const fp4_catalog *catalog, const char *stem, const char *suffix);

#endif

/* safetensors files. A build without jansson fails each call with FP4_UNSUPPORTED. */
#ifndef FP4_EXPERIMENTS_TENSORS_SAFETENSORS_H
#define FP4_EXPERIMENTS_TENSORS_SAFETENSORS_H

#include <stdio.h>

#include "experiments/tensors/catalog.h"

#define FP4_MAX_JSON_BYTES 100000000 /* the format's own limit on a header */

fp4_status fp4_safetensors_parse(fp4_pool *pool, fp4_mapping file, fp4_catalog *catalog,
                                 fp4_error *error);

/* The tensors that start with `wanted`, from the shards beside the index at `path`. */
fp4_status fp4_shards_read(fp4_pool *pool, const char *path, fp4_mapping index, const char *wanted,
                           fp4_catalog *catalog, fp4_error *error);

/* Set the entries' marks: from the catalog's metadata, and from tensors that describe a layer. */
fp4_status fp4_mark_by_header(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error);
fp4_status fp4_mark_by_tensors(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error);

/* Writes the header for the entries in the order given. The caller then writes their bytes. */
fp4_status fp4_safetensors_write_header(FILE *stream, const fp4_catalog *catalog, fp4_error *error);

/* The index of a sharded checkpoint, in which each entry's `file` is its shard's name. */
fp4_status fp4_shards_write_index(FILE *stream, const fp4_entry *entries, int64_t count,
                                  fp4_error *error);

#endif

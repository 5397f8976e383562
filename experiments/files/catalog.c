#include "experiments/files/catalog.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/files/gguf.h"
#include "experiments/files/names.h"
#include "experiments/files/npy.h"
#include "experiments/files/safetensors.h"

static int by_name(const void *left, const void *right) {
    return strcmp(((const fp4_entry *)left)->name, ((const fp4_entry *)right)->name);
}

fp4_status fp4_catalog_sort(fp4_catalog *catalog, fp4_error *error) {
    qsort(catalog->entries, (size_t)catalog->count, sizeof *catalog->entries, by_name);
    for (int64_t i = 1; i < catalog->count; i++)
        if (by_name(&catalog->entries[i - 1], &catalog->entries[i]) == 0)
            return fp4_fail(error, FP4_INVALID, "two tensors are named '%s'",
                            catalog->entries[i].name);
    return FP4_OK;
}

static int by_joined_name(const void *key, const void *entry) {
    const char *const *parts = key;
    const char *name = ((const fp4_entry *)entry)->name;
    size_t length = strlen(parts[0]);
    int order = strncmp(parts[0], name, length);
    return order ? order : strcmp(parts[1], name + length);
}

const fp4_entry *fp4_catalog_find(const fp4_catalog *catalog, const char *stem,
                                  const char *suffix) {
    const char *parts[] = {stem, suffix};
    return bsearch(parts, catalog->entries, (size_t)catalog->count, sizeof *catalog->entries,
                   by_joined_name);
}

/* The length of "-00001-of-00003.safetensors" at the end of `path`, or 0. */
static size_t shard_suffix(const char *path) {
    static const char pattern[] = "-?????"
                                  "-of-?????.safetensors"; /* split to avoid a trigraph */
    size_t length = strlen(path);
    size_t suffix = sizeof pattern - 1;
    return length >= suffix && fnmatch(pattern, path + length - suffix, 0) == 0 ? suffix : 0;
}

/* Replaces a directory by its checkpoint, and for a look-up, a shard by its index. */
static fp4_status find_file(fp4_pool *pool, const char **path, int look_up, fp4_error *error) {
    static const char *const inside[] = {"/model.safetensors.index.json", "/model.safetensors"};
    int directory = fp4_is_directory(*path);
    int stem = (int)(strlen(*path) - shard_suffix(*path));
    if (!directory && !(look_up && shard_suffix(*path) && fp4_is_file(*path)))
        return FP4_OK;
    for (int i = 0; i < (directory ? FP4_COUNT(inside) : 1); i++) {
        const char *candidate = fp4_pool_format(pool, error, "%.*s%s", stem, *path,
                                                directory ? inside[i] : ".safetensors.index.json");
        if (!candidate)
            return FP4_NO_MEMORY;
        if (fp4_is_file(candidate)) {
            *path = candidate;
            return FP4_OK;
        }
    }
    if (directory)
        return fp4_fail(error, FP4_INVALID, "%s: the directory holds neither %s nor %s", *path,
                        inside[1] + 1, inside[0] + 1);
    return FP4_OK;
}

static fp4_status parse(fp4_pool *pool, const char *path, fp4_mapping file, const char *wanted,
                        fp4_catalog *catalog, fp4_error *error) {
    FP4_TRY(fp4_refuse_archive(file, error));
    if (fp4_has_magic(file, FP4_NPY_MAGIC))
        return fp4_fail(error, FP4_INVALID, "a .npy file holds one tensor, which has no name");
    if (fp4_has_magic(file, FP4_GGUF_MAGIC) || fp4_ends_with(path, ".gguf"))
        return fp4_gguf_parse(pool, file, catalog, error);
    if (fp4_ends_with(path, ".json"))
        return fp4_shards_read(pool, path, file, wanted ? wanted : "", catalog, error);
    FP4_TRY(fp4_safetensors_parse(pool, file, catalog, error));
    catalog->partial = shard_suffix(path) > 0;
    return FP4_OK;
}

fp4_status fp4_catalog_read(fp4_pool *pool, const char *path, const char *wanted,
                            fp4_catalog *catalog, fp4_error *error) {
    fp4_mapping file;
    FP4_TRY(find_file(pool, &path, wanted != NULL, error));
    FP4_TRY(fp4_pool_map(pool, path, &file, error));
    return fp4_about(path, parse(pool, path, file, wanted, catalog, error), error);
}

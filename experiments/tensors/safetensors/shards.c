#include "experiments/tensors/safetensors.h"

#ifdef FP4_HAVE_JANSSON

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct placement {
    const char *tensor, *shard;
} placement;

static int by_shard(const void *left, const void *right) {
    return strcmp(((const placement *)left)->shard, ((const placement *)right)->shard);
}

static fp4_status list_wanted(json_t *map, const char *wanted, placement *places, int64_t *count,
                              fp4_error *error) {
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at)) {
        placement place = {json_object_iter_key(at), json_string_value(json_object_iter_value(at))};
        /* An index comes with a download, so it must not lead to files elsewhere. */
        if (!place.shard || strchr(place.shard, '/'))
            return fp4_fail(error, FP4_INVALID, "the shard of '%s' is not a plain file name",
                            place.tensor);
        if (strncmp(place.tensor, wanted, strlen(wanted)) == 0)
            places[(*count)++] = place;
    }
    qsort(places, (size_t)*count, sizeof *places, by_shard);
    return FP4_OK;
}

static fp4_status read_shard(fp4_pool *pool, const char *index_path, const char *name,
                             fp4_catalog *shard, fp4_error *error) {
    const char *slash = strrchr(index_path, '/');
    int directory = slash ? (int)(slash - index_path) + 1 : 0;
    const char *path = fp4_pool_format(pool, error, "%.*s%s", directory, index_path, name);
    if (!path)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_catalog_read_file(pool, path, shard, error));
    if (shard->container == FP4_GGUF)
        return fp4_fail(error, FP4_INVALID, "%s: it is a GGUF file, not a safetensors shard", path);
    return FP4_OK;
}

static fp4_status gather(fp4_pool *pool, const char *path, json_t *map, const char *wanted,
                         fp4_catalog *catalog, fp4_error *error) {
    if (!json_is_object(map))
        return fp4_fail(error, FP4_INVALID, "it is not a checkpoint's index: it has no weight_map");
    *catalog = (fp4_catalog){.container = FP4_SHARDS};
    placement *places = fp4_pool_alloc(pool, (int64_t)json_object_size(map), sizeof *places, error);
    if (!places)
        return FP4_NO_MEMORY;
    FP4_TRY(list_wanted(map, wanted, places, &catalog->count, error));
    catalog->entries = fp4_pool_alloc(pool, catalog->count, sizeof(fp4_entry), error);
    if (!catalog->entries)
        return FP4_NO_MEMORY;
    fp4_catalog shard = {0};
    for (int64_t i = 0; i < catalog->count; i++) {
        if (i == 0 || by_shard(&places[i - 1], &places[i]) != 0)
            FP4_TRY(read_shard(pool, path, places[i].shard, &shard, error));
        const fp4_entry *entry = fp4_catalog_find(&shard, places[i].tensor, "");
        if (!entry)
            return fp4_fail(error, FP4_INVALID, "it places '%s' in %s, which lacks it",
                            places[i].tensor, places[i].shard);
        catalog->entries[i] = *entry;
    }
    FP4_TRY(fp4_catalog_sort(catalog, error));
    return fp4_mark_by_tensors(pool, catalog, error);
}

fp4_status fp4_shards_read(fp4_pool *pool, const char *path, fp4_mapping index, const char *wanted,
                           fp4_catalog *catalog, fp4_error *error) {
    if (index.size > FP4_MAX_JSON_BYTES)
        return fp4_fail(error, FP4_INVALID, "an index may have at most %d bytes",
                        FP4_MAX_JSON_BYTES);
    json_error_t cause;
    json_t *root =
        json_loadb((const char *)index.bytes, (size_t)index.size, JSON_REJECT_DUPLICATES, &cause);
    if (!root)
        return fp4_fail(error, FP4_INVALID, "line %d is not valid JSON: %s", cause.line,
                        cause.text);
    fp4_status status =
        gather(pool, path, json_object_get(root, "weight_map"), wanted, catalog, error);
    json_decref(root);
    return status;
}

#endif

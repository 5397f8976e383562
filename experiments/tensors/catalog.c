/* Looking up names. open.c reads a catalog. */
#include "experiments/tensors/catalog.h"

#include <stdlib.h>
#include <string.h>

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

/* From a path to a catalog: finding a checkpoint's files, and reading its shards as one. */
#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "experiments/tensors/gguf.h"
#include "experiments/tensors/names.h"
#include "experiments/tensors/npy.h"
#include "experiments/tensors/safetensors.h"

#define INDEX ".safetensors.index.json"

/* A path such as STEM-00007-of-000163.safetensors. Producers differ in the widths. */
typedef struct shard_name {
    int stem, width;  /* the lengths of STEM and of the shard's number */
    const char *rest; /* from "-of-" */
    long count;       /* 0 if the path is no shard's */
} shard_name;

static const char *digits_before(const char *start, const char *end) {
    while (end > start && isdigit((unsigned char)end[-1]))
        end--;
    return end;
}

static shard_name parse_shard_name(const char *path) {
    enum { MOST_SHARDS = 99999, OF = sizeof "-of-" - 1 };
    const char *extension = strrchr(path, '.');
    const char *count = extension ? digits_before(path, extension) : path;
    if (count - path <= OF || strncmp(count - OF, "-of-", OF) != 0)
        return (shard_name){0};
    const char *rest = count - OF;
    const char *number = digits_before(path, rest);
    long shards = strtol(count, NULL, 10);
    if (number == rest || number == path || shards > MOST_SHARDS)
        return (shard_name){0};
    return (shard_name){(int)(number - path) - 1, (int)(rest - number), rest, shards};
}

const char *fp4_shard_index(fp4_pool *pool, const char *path) {
    shard_name shard = parse_shard_name(path);
    if (!shard.count || !fp4_ends_with(path, ".safetensors"))
        return NULL;
    const char *index = fp4_pool_format(pool, NULL, "%.*s" INDEX, shard.stem, path);
    return index && fp4_is_file(index) ? index : NULL;
}

static const char *only_file_ending(fp4_pool *pool, const char *folder, const char *suffix) {
    DIR *listing = opendir(folder);
    const char *found = NULL;
    int count = 0;
    for (const struct dirent *file = NULL; listing && (file = readdir(listing));)
        if (file->d_name[0] != '.' && fp4_ends_with(file->d_name, suffix) && count++ == 0)
            found = fp4_pool_format(pool, NULL, "%s/%s", folder, file->d_name);
    if (listing)
        (void)closedir(listing);
    return count == 1 ? found : NULL;
}

static const char *checkpoint_in(fp4_pool *pool, const char *folder) {
    static const char *const endings[] = {INDEX, ".safetensors"};
    const char *found = NULL;
    for (int i = 0; i < FP4_COUNT(endings); i++) {
        const char *usual = fp4_pool_format(pool, NULL, "%s/model%s", folder, endings[i]);
        if (usual && fp4_is_file(usual))
            return usual;
    }
    for (int i = 0; i < FP4_COUNT(endings) && !found; i++)
        found = only_file_ending(pool, folder, endings[i]);
    return found;
}

int fp4_is_checkpoint_folder(const char *path) {
    fp4_pool pool = {0};
    int found = fp4_is_directory(path) && checkpoint_in(&pool, path);
    fp4_pool_free(&pool);
    return found;
}

static fp4_status parse(fp4_pool *pool, const char *path, fp4_mapping file, fp4_catalog *catalog,
                        fp4_error *error) {
    FP4_TRY(fp4_refuse_archive(file, error));
    if (fp4_has_magic(file, FP4_NPY_MAGIC))
        return fp4_fail(error, FP4_INVALID, "a .npy file holds one tensor, which has no name");
    if (fp4_has_magic(file, FP4_GGUF_MAGIC) || fp4_ends_with(path, ".gguf"))
        return fp4_gguf_parse(pool, file, catalog, error);
    return fp4_safetensors_parse(pool, file, catalog, error);
}

fp4_status fp4_catalog_read_file(fp4_pool *pool, const char *path, fp4_catalog *catalog,
                                 fp4_error *error) {
    fp4_mapping file;
    FP4_TRY(fp4_pool_map(pool, path, &file, error));
    FP4_TRY(fp4_about(path, parse(pool, path, file, catalog, error), error));
    const char *kept = fp4_pool_format(pool, error, "%s", path);
    for (int64_t i = 0; i < catalog->count; i++)
        catalog->entries[i].file = kept;
    catalog->partial |= parse_shard_name(path).count > 1;
    return kept ? FP4_OK : FP4_NO_MEMORY;
}

void fp4_entry_release(const fp4_entry *entry) {
    size_t into_page = (uintptr_t)entry->array.values % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (entry->file && entry->bytes > 0)
        (void)madvise((char *)entry->array.values - into_page, into_page + (size_t)entry->bytes,
                      MADV_DONTNEED);
}

/* Without an index, the other shards are those with the neighbouring names. */
static fp4_status add_other_shards(fp4_pool *pool, const char *path, shard_name name,
                                   fp4_catalog *catalog, fp4_error *error) {
    fp4_catalog *shards = fp4_pool_alloc(pool, name.count + 1, sizeof *shards, error);
    if (!shards)
        return FP4_NO_MEMORY;
    shards[0] = *catalog;
    int64_t found = 1;
    for (long number = 0; number <= name.count && found < name.count; number++) {
        const char *other = fp4_pool_format(pool, error, "%.*s%0*ld%s", name.stem + 1, path,
                                            name.width, number, name.rest);
        if (!other)
            return FP4_NO_MEMORY;
        if (strcmp(other, path) == 0 || !fp4_is_file(other))
            continue;
        FP4_TRY(fp4_catalog_read_file(pool, other, &shards[found], error));
        catalog->count += shards[found++].count;
    }
    fp4_entry *next = catalog->entries = fp4_pool_alloc(pool, catalog->count, sizeof *next, error);
    if (!next)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < found; next += shards[i++].count)
        memcpy(next, shards[i].entries, (size_t)shards[i].count * sizeof *next);
    catalog->partial = found < name.count;
    FP4_TRY(fp4_about(path, fp4_catalog_sort(catalog, error), error));
    return catalog->container == FP4_GGUF ? FP4_OK : fp4_mark_by_tensors(pool, catalog, error);
}

fp4_status fp4_catalog_read(fp4_pool *pool, const char *path, const char *wanted,
                            fp4_catalog *catalog, fp4_error *error) {
    const char *file = fp4_is_directory(path) ? checkpoint_in(pool, path) : path;
    if (!file)
        return fp4_fail(error, FP4_INVALID,
                        "%s: the directory holds neither model.safetensors nor model" INDEX, path);
    const char *index = wanted && fp4_is_file(file) ? fp4_shard_index(pool, file) : NULL;
    if (index || fp4_ends_with(file, ".json")) {
        fp4_mapping text;
        file = index ? index : file;
        FP4_TRY(fp4_pool_map(pool, file, &text, error));
        FP4_TRY(fp4_about(file, fp4_refuse_archive(text, error), error));
        return fp4_about(
            file, fp4_shards_read(pool, file, text, wanted ? wanted : "", catalog, error), error);
    }
    FP4_TRY(fp4_catalog_read_file(pool, file, catalog, error));
    shard_name name = parse_shard_name(file);
    if (name.count > 1 && (wanted || catalog->container == FP4_GGUF))
        return add_other_shards(pool, file, name, catalog, error);
    return FP4_OK;
}

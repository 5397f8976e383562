#include "experiments/tensors/source.h"

#include <string.h>

#include "experiments/tensors/names.h"
#include "experiments/tensors/npy.h"
#include "experiments/tensors/stored.h"

static fp4_status classify_file(fp4_pool *pool, const char *path, fp4_source *source,
                                fp4_error *error) {
    fp4_mapping file;
    FP4_TRY(fp4_pool_map(pool, path, &file, error));
    int npy = fp4_has_magic(file, FP4_NPY_MAGIC) || fp4_ends_with(path, ".npy");
    *source = (fp4_source){npy ? FP4_SOURCE_NPY : FP4_SOURCE_CATALOG, path, NULL};
    if (!fp4_ends_with(path, FP4_DATA_SUFFIX))
        return FP4_OK;
    /* What a shell completes a prefix to. */
    int length = (int)(strlen(path) - strlen(FP4_DATA_SUFFIX));
    const char *prefix = fp4_pool_format(pool, error, "%.*s", length, path);
    const char *scales = fp4_pool_format(pool, error, "%.*s" FP4_SCALES_SUFFIX, length, path);
    if (!prefix || !scales)
        return FP4_NO_MEMORY;
    if (fp4_is_file(scales))
        *source = (fp4_source){FP4_SOURCE_PREFIX, prefix, NULL};
    return FP4_OK;
}

static fp4_status nothing_there(const char *text, fp4_error *error) {
    const char *colon = strchr(text, ':');
    if (colon)
        return fp4_fail(error, FP4_IO_ERROR, "%.*s: no such file", (int)(colon - text), text);
    if (fp4_ends_with(text, ".npy") || fp4_ends_with(text, ".safetensors") ||
        fp4_ends_with(text, ".gguf"))
        return fp4_fail(error, FP4_IO_ERROR, "%s: no such file", text);
    return fp4_fail(error, FP4_IO_ERROR, "%s: no such file, nor %s" FP4_DATA_SUFFIX, text, text);
}

int fp4_names_checkpoint(fp4_pool *pool, const char *text) {
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        const char *path = fp4_pool_format(pool, NULL, "%.*s", (int)(colon - text), text);
        if (path && (fp4_is_file(path) || fp4_is_directory(path)))
            return 1;
    }
    return fp4_is_checkpoint_folder(text);
}

fp4_status fp4_source_find(fp4_pool *pool, const char *text, fp4_source *source, fp4_error *error) {
    char *path = fp4_pool_format(pool, error, "%s" FP4_DATA_SUFFIX, text);
    if (!path)
        return FP4_NO_MEMORY;
    int prefix = fp4_is_file(path);
    /* A prefix wins over a file of the same name, unless that is a .npy file. */
    if (fp4_is_file(text) && (!prefix || fp4_ends_with(text, ".npy")))
        return classify_file(pool, text, source, error);
    *source = (fp4_source){prefix ? FP4_SOURCE_PREFIX : FP4_SOURCE_CATALOG, text, NULL};
    if (prefix && fp4_names_checkpoint(pool, text))
        return fp4_fail(error, FP4_INVALID,
                        "%s: it names both a checkpoint and the files of a prefix; move them, or "
                        "name %s",
                        text, path);
    if (prefix || fp4_is_directory(text))
        return FP4_OK;
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        path[colon - text] = '\0';
        *source = (fp4_source){FP4_SOURCE_CATALOG, path, colon + 1};
        if (fp4_is_file(path) || fp4_is_directory(path))
            return FP4_OK;
        path[colon - text] = ':';
    }
    return nothing_there(text, error);
}

size_t fp4_start_of_indices(const char *text) {
    size_t start = strlen(text);
    while (start > 0 && text[start - 1] == ']') {
        size_t digits = start - 1;
        while (digits > 0 && text[digits - 1] >= '0' && text[digits - 1] <= '9')
            digits--;
        if (digits == 0 || digits == start - 1 || text[digits - 1] != '[')
            break;
        start = digits - 1;
    }
    return start;
}

fp4_status fp4_source_npy_files(fp4_pool *pool, const char *text,
                                const char *files[FP4_MOST_NPY_FILES], fp4_error *error) {
    static const char *const suffixes[FP4_MOST_NPY_FILES] = {FP4_DATA_SUFFIX, FP4_SCALES_SUFFIX,
                                                             FP4_GLOBAL_SUFFIX, FP4_DIVISOR_SUFFIX};
    const char *stack = fp4_pool_format(pool, error, "%.*s", (int)fp4_start_of_indices(text), text);
    if (!stack)
        return FP4_NO_MEMORY;
    fp4_source source;
    if (fp4_source_find(pool, text, &source, NULL) != FP4_OK &&
        fp4_source_find(pool, stack, &source, NULL) != FP4_OK)
        return FP4_OK;
    if (source.kind == FP4_SOURCE_NPY)
        files[0] = source.path;
    for (int i = 0; source.kind == FP4_SOURCE_PREFIX && i < FP4_MOST_NPY_FILES; i++) {
        files[i] = fp4_pool_format(pool, error, "%s%s", source.path, suffixes[i]);
        if (!files[i])
            return FP4_NO_MEMORY;
    }
    return FP4_OK;
}

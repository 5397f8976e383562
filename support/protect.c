#include "support/protect.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/mapping.h"

typedef struct tensor_format {
    const char *description, *glob;
    const char *magic; /* NULL if only the name tells */
    size_t offset, length;
} tensor_format;

/* A safetensors file opens with the 64-bit length of its JSON header, whose upper half is zero. */
static const tensor_format formats[] = {
    {"a .npy file", "*.npy", "\x93NUMPY", 0, 6},
    {"a safetensors file", "*.safetensors", "\0\0\0\0{", 4, 5},
    {"a GGUF file", "*.gguf", "GGUF", 0, 4},
    {"an archive, such as .npz or .pt", "*.npz", "PK\3\4", 0, 4},
    {"a checkpoint's index", "*.safetensors.index.json", NULL, 0, 0}};

static const tensor_format *format_by_content(const char *path) {
    struct stat about;
    char start[16] = "";
    int is_regular = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    int file = is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    ssize_t count = read(file, start, sizeof start);
    (void)close(file);
    for (const tensor_format *format = formats; count > 0 && format->magic; format++)
        if (memcmp(start + format->offset, format->magic, format->length) == 0)
            return format;
    return NULL;
}

static const tensor_format *format_by_name(const char *path) {
    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;
    for (int i = 0; i < FP4_COUNT(formats); i++)
        if (fnmatch(formats[i].glob, path, 0) == 0 || fnmatch(formats[i].glob, target, 0) == 0)
            return &formats[i];
    return NULL;
}

static fp4_status refuse(const char *path, const char *relation, const char *what,
                         fp4_error *error) {
    return fp4_about(
        path,
        fp4_fail(error, FP4_INVALID, "it %s %.200s: give the output another name", relation, what),
        error);
}

fp4_status fp4_protect_tensors(const char *path, fp4_error *error) {
    const tensor_format *format = format_by_content(path);
    if (format)
        return refuse(path, "is", format->description, error);
    format = format_by_name(path);
    return format ? refuse(path, "is named as", format->description, error) : FP4_OK;
}

fp4_status fp4_protect_format(const char *path, const char *replacement, fp4_error *error) {
    const tensor_format *old = format_by_content(path);
    if (old && old != format_by_content(replacement))
        return refuse(path, "is", old->description, error);
    return FP4_OK;
}

static int is_same(const struct stat *file, int folder, const char *name) {
    struct stat other;
    return fstatat(folder, name, &other, 0) == 0 && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

static int is_in_folder(const struct stat *file, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    int found = 0, at = dirfd(folder);
    for (const struct dirent *entry = readdir(folder); entry && at >= 0 && !found;
         entry = readdir(folder))
        found = (fnmatch("*.csv", entry->d_name, FNM_CASEFOLD) == 0 ||
                 fnmatch("*.json", entry->d_name, FNM_CASEFOLD) == 0) &&
                is_same(file, at, entry->d_name);
    (void)closedir(folder);
    return found;
}

fp4_status fp4_protect_inputs(const char *path, const char *const *inputs, fp4_error *error) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return FP4_OK;
    for (; inputs && *inputs; inputs++) {
        if (is_same(&file, AT_FDCWD, *inputs))
            return refuse(path, "is the input", *inputs, error);
        if (is_in_folder(&file, *inputs))
            return refuse(path, "is an input, from the folder", *inputs, error);
    }
    return FP4_OK;
}

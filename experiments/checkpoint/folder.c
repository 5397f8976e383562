#include "experiments/checkpoint/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "experiments/tensors/config.h"
#include "experiments/tensors/names.h"

static const char *const left_behind[] = {".safetensors", ".index.json", ".bin",  ".pt",
                                          ".pth",         ".ckpt",       ".gguf", ".onnx",
                                          ".h5",          ".msgpack",    ".ot",   ".npy"};

/* The next name that is not hidden, or NULL. */
static const char *next_name(DIR *listing) {
    const struct dirent *file = readdir(listing);
    while (file && file->d_name[0] == '.')
        file = readdir(listing);
    return file ? file->d_name : NULL;
}

static fp4_status cannot_open(const char *path, fp4_error *error) {
    return fp4_fail(error, FP4_IO_ERROR, "%s: cannot open the folder: %s", path, strerror(errno));
}

static fp4_status claim(fp4_new_folder *folder, fp4_error *error) {
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return cannot_open(folder->path, error);
    /* Some network file systems have no locks, which is no reason to refuse them. */
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        folder->was_made = 0;
        return fp4_fail(error, FP4_IO_ERROR, "%s: another command is writing to it", folder->path);
    }
    DIR *listing = opendir(folder->path);
    if (!listing)
        return cannot_open(folder->path, error);
    int is_empty = !next_name(listing);
    (void)closedir(listing);
    if (!is_empty)
        return fp4_fail(error, FP4_INVALID,
                        "%s: the folder is not empty; remove it, or name another", folder->path);
    return FP4_OK;
}

fp4_status fp4_new_folder_open(fp4_new_folder *folder, const char *path, fp4_error *error) {
    *folder = (fp4_new_folder){path, -1, !fp4_is_directory(path)};
    FP4_TRY(fp4_make_directories(path, error));
    fp4_status status = claim(folder, error);
    if (status != FP4_OK)
        fp4_new_folder_close(folder);
    return status;
}

void fp4_new_folder_close(fp4_new_folder *folder) {
    if (folder->was_made)
        (void)rmdir(folder->path);
    if (folder->descriptor >= 0)
        (void)close(folder->descriptor);
    *folder = (fp4_new_folder){.descriptor = -1};
}

fp4_status fp4_new_folder_add(const fp4_new_folder *folder, fp4_outputs *outputs, const char *name,
                              FILE **stream, fp4_error *error) {
    fp4_pool pool = {0};
    const char *path = fp4_pool_format(&pool, error, "%s/%s", folder->path, name);
    fp4_status status = path ? fp4_outputs_open(outputs, path, stream, error) : FP4_NO_MEMORY;
    fp4_pool_free(&pool);
    return status;
}

static fp4_status copy_file(fp4_pool *pool, const fp4_new_folder *folder, fp4_outputs *outputs,
                            const char *from, const char *name, fp4_error *error) {
    for (int i = 0; i < FP4_COUNT(left_behind); i++)
        if (fp4_ends_with(name, left_behind[i]))
            return FP4_OK;
    const char *path = fp4_pool_format(pool, error, "%s/%s", from, name);
    if (!path)
        return FP4_NO_MEMORY;
    if (strcmp(name, FP4_CONFIG_FILE) == 0 || fp4_is_directory(path))
        return FP4_OK;
    fp4_mapping file;
    FILE *stream = NULL;
    FP4_TRY(fp4_pool_map(pool, path, &file, error));
    FP4_TRY(fp4_new_folder_add(folder, outputs, name, &stream, error));
    (void)fwrite(file.bytes, 1, (size_t)file.size, stream);
    return FP4_OK;
}

fp4_status fp4_new_folder_copy(const fp4_new_folder *folder, fp4_outputs *outputs, const char *from,
                               fp4_error *error) {
    DIR *listing = opendir(from);
    if (!listing)
        return cannot_open(from, error);
    fp4_status status = FP4_OK;
    for (const char *name = next_name(listing); name && status == FP4_OK;
         name = next_name(listing)) {
        fp4_pool pool = {0};
        status = copy_file(&pool, folder, outputs, from, name, error);
        fp4_pool_free(&pool);
    }
    (void)closedir(listing);
    return status;
}

#include "support/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/lock.h"
#include "support/mapping.h"
#include "support/protect.h"

typedef struct fp4_output {
    struct fp4_output *next;
    FILE *stream;
    int descriptor;           /* under the stream */
    int cause;                /* of the first write that failed */
    int removal;              /* the file is to be deleted */
    int placed;               /* `target` has its new state */
    char path[PATH_MAX];      /* as the caller gave it, for messages */
    char target[PATH_MAX];    /* with links followed; empty for a device or pipe */
    char unnamed[32];         /* a link to the new content, while that has no name */
    char temporary[PATH_MAX]; /* the new content */
    char backup[PATH_MAX];    /* the old content, while a later rename may still fail */
    fp4_lock lock;            /* an entry that holds one has no target */
} output;

static fp4_status cannot_write(const char *path, int cause, fp4_error *error) {
    return fp4_about(path, fp4_fail(error, FP4_IO_ERROR, "cannot write: %s", strerror(cause)),
                     error);
}

static int directory_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Finds a free name in the target's directory, since a rename cannot cross file systems. It gives
 * the name to the file behind the link `unnamed` and returns 0, or without one, creates an empty
 * file and returns its descriptor. */
static int name_beside(const char *target, const char *unnamed, char name[PATH_MAX]) {
    for (unsigned attempt = 0;; attempt++) {
        int length = snprintf(name, PATH_MAX, "%.*s.fp4lab-%ld-%u.tmp", directory_length(target),
                              target, (long)getpid(), attempt);
        int result = -1;
        errno = ENAMETOOLONG;
        if (length < PATH_MAX)
            result = unnamed ? linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW)
                             : open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (result >= 0)
            return result;
        if (errno != EEXIST) {
            name[0] = '\0';
            return -1;
        }
    }
}

/* Where the system allows it, the file has no name until it is complete, so that not even a killed
 * process leaves one behind. */
static int create_temporary(output *file) {
#ifdef O_TMPFILE
    char directory[PATH_MAX + 1];
    (void)snprintf(directory, sizeof directory, "%.*s.", directory_length(file->target),
                   file->target);
    int descriptor = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
        (void)snprintf(file->unnamed, sizeof file->unnamed, "/proc/self/fd/%d", descriptor);
        if (access(file->unnamed, F_OK) == 0)
            return descriptor;
        file->unnamed[0] = '\0';
        (void)close(descriptor);
    }
#endif
    return name_beside(file->target, NULL, file->temporary);
}

static output *append(fp4_outputs *outputs, const char *path) {
    size_t size = strlen(path) + 1;
    errno = size == 1 ? ENOENT : ENAMETOOLONG;
    output *added = size > 1 && size <= PATH_MAX ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return NULL;
    memcpy(added->path, path, size);
    memcpy(added->target, path, size);
    output **last = &outputs->first;
    while (*last)
        last = &(*last)->next;
    *last = added;
    return added;
}

static int open_destination(output *file) {
    struct stat old;
    if (stat(file->path, &old) != 0)
        return errno == ENOENT ? create_temporary(file) : -1;
    if (!S_ISREG(old.st_mode)) {
        file->target[0] = '\0';
        return open(file->path, O_WRONLY | O_CLOEXEC);
    }
    if (access(file->path, W_OK) != 0 || !realpath(file->path, file->target))
        return -1;
    int descriptor = create_temporary(file);
    if (descriptor >= 0)
        (void)fchmod(descriptor, old.st_mode & 0777); /* some file systems have no modes */
    return descriptor;
}

/* A stdio stream forgets why a write failed, so this one keeps the cause. */
static ssize_t write_bytes(void *cookie, const char *bytes, size_t count) {
    output *file = cookie;
    size_t done = 0;
    while (done < count && !file->cause) {
        ssize_t written = write(file->descriptor, bytes + done, count - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            file->cause = written == 0 ? EIO : errno;
    }
    return (ssize_t)done;
}

static int seek(void *cookie, off64_t *offset, int whence) {
    *offset = lseek(((output *)cookie)->descriptor, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

fp4_status fp4_outputs_open(fp4_outputs *outputs, const char *path, FILE **stream,
                            fp4_error *error) {
    FP4_TRY(fp4_protect_inputs(path, outputs->inputs, error));
    output *file = append(outputs, path);
    int descriptor = file ? open_destination(file) : -1;
    if (descriptor < 0)
        return cannot_write(path, errno, error);
    file->descriptor = descriptor;
    file->stream =
        fopencookie(file, "wb", (cookie_io_functions_t){.write = write_bytes, .seek = seek});
    if (!file->stream) {
        int cause = errno;
        (void)close(descriptor);
        return cannot_write(path, cause, error);
    }
    *stream = file->stream;
    return FP4_OK;
}

fp4_status fp4_outputs_lock(fp4_outputs *outputs, const char *path, fp4_error *error) {
    for (const output *held = outputs->first; held; held = held->next)
        if (held->lock.name[0] && strcmp(held->path, path) == 0)
            return FP4_OK;
    output *file = append(outputs, path);
    if (!file)
        return cannot_write(path, errno, error);
    file->target[0] = '\0';
    return fp4_lock_take(&file->lock, path, FP4_WAIT_IF_LOCKED, error);
}

fp4_status fp4_outputs_remove(fp4_outputs *outputs, const char *path, fp4_error *error) {
    output *file = append(outputs, path);
    if (!file)
        return cannot_write(path, errno, error);
    file->removal = 1;
    return FP4_OK;
}

/* Returns 0 or the cause. */
static int close_stream(output *file) {
    if (!file->stream)
        return 0;
    (void)fclose(file->stream); /* write_bytes notes a failure */
    file->stream = NULL;
    if (!file->cause && file->unnamed[0] &&
        name_beside(file->target, file->unnamed, file->temporary) != 0)
        file->cause = errno;
    if (close(file->descriptor) != 0 && !file->cause)
        file->cause = errno;
    return file->cause;
}

static int set_aside(output *file) {
    struct stat old;
    if (lstat(file->target, &old) != 0)
        return 0;
    if (S_ISDIR(old.st_mode))
        return EISDIR;
    int descriptor = name_beside(file->target, NULL, file->backup);
    if (descriptor < 0)
        return errno;
    (void)close(descriptor);
    if (rename(file->target, file->backup) == 0)
        return 0;
    int cause = errno;
    (void)unlink(file->backup);
    file->backup[0] = '\0';
    return cause;
}

/* The last rename needs no way back, so a file on its own is replaced in one step. */
static int place(output *file) {
    if (!file->target[0])
        return 0;
    int cause = file->next || file->removal ? set_aside(file) : 0;
    if (cause || file->removal)
        return cause;
    if (rename(file->temporary, file->target) != 0)
        return errno;
    file->temporary[0] = '\0';
    file->placed = 1;
    return 0;
}

static void clean_up(const output *file, int keep) {
    if (file->temporary[0])
        (void)unlink(file->temporary);
    if (file->backup[0])
        (void)(keep ? unlink(file->backup) : rename(file->backup, file->target));
    else if (file->placed && !keep)
        (void)unlink(file->target);
}

fp4_status fp4_outputs_finish(fp4_outputs *outputs, fp4_status status, fp4_error *error) {
    for (output *file = outputs->first; file; file = file->next) {
        int cause = close_stream(file);
        if (cause && status == FP4_OK)
            status = cannot_write(file->path, cause, error);
        if (status == FP4_OK && file->temporary[0])
            status = fp4_protect_format(file->path, file->temporary, error);
    }
    for (output *file = outputs->first; file && status == FP4_OK; file = file->next) {
        int cause = place(file);
        if (cause)
            status = cannot_write(file->path, cause, error);
    }
    for (const output *file = outputs->first; file; file = file->next)
        clean_up(file, status == FP4_OK);
    while (outputs->first) {
        output *file = outputs->first;
        outputs->first = file->next;
        fp4_lock_release(&file->lock);
        free(file);
    }
    return status;
}

fp4_status fp4_output_check(const char *path, const char *const *inputs, fp4_error *error) {
    struct stat about;
    if (stat(path, &about) == 0 && S_ISFIFO(about.st_mode))
        return FP4_OK; /* opening it would wait for its reader, and then end that one's input */
    FP4_TRY(fp4_protect_tensors(path, error));
    fp4_outputs outputs = {.inputs = inputs};
    FILE *stream = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &stream, error);
    (void)fp4_outputs_finish(&outputs, FP4_IO_ERROR, NULL);
    return status;
}

static int make_directory(const char *path) {
    struct stat found;
    if (mkdir(path, 0777) == 0)
        return 0;
    int cause = errno;
    if (stat(path, &found) != 0)
        return cause;
    return S_ISDIR(found.st_mode) ? 0 : ENOTDIR;
}

fp4_status fp4_make_directories(const char *path, fp4_error *error) {
    char part[PATH_MAX];
    size_t length = strlen(path);
    int cause = length < sizeof part ? 0 : ENAMETOOLONG;
    for (size_t end = length ? 1 : 0; end <= length && !cause; end++) {
        if (end < length && path[end] != '/')
            continue;
        memcpy(part, path, end);
        part[end] = '\0';
        cause = make_directory(part);
    }
    if (cause)
        return fp4_fail(error, FP4_IO_ERROR, "%s: cannot make the directory: %s", path,
                        strerror(cause));
    return FP4_OK;
}

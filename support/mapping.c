#include "support/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns NULL or the cause. */
static const char *map_descriptor(int file, fp4_mapping *mapping) {
    struct stat about;
    if (fstat(file, &about) != 0)
        return strerror(errno);
    if (!S_ISREG(about.st_mode))
        return S_ISDIR(about.st_mode) ? "it is a directory" : "it is not a regular file";
    const void *bytes = "";
    if (about.st_size > 0)
        bytes = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return strerror(errno);
    *mapping = (fp4_mapping){bytes, about.st_size};
    return NULL;
}

fp4_status fp4_map(const char *path, fp4_mapping *mapping, fp4_error *error) {
    *mapping = (fp4_mapping){0};
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const char *cause = file < 0 ? strerror(errno) : map_descriptor(file, mapping);
    if (file >= 0)
        (void)close(file);
    if (cause)
        return fp4_about(path, fp4_fail(error, FP4_IO_ERROR, "cannot read: %s", cause), error);
    return FP4_OK;
}

void fp4_unmap(fp4_mapping *mapping) {
    if (mapping->size > 0)
        (void)munmap((void *)mapping->bytes, (size_t)mapping->size);
    *mapping = (fp4_mapping){0};
}

void fp4_error_name(fp4_error *error, const char *name) {
    enum { ROOM = sizeof error->text - sizeof "...: ", LEAST = 48 };
    size_t used = strlen(error->text);
    size_t kept = used + LEAST < ROOM ? ROOM - used : LEAST;
    size_t cut = strlen(name) > kept ? strlen(name) - kept : 0;
    fp4_fail(error, FP4_INVALID, "%s%s: %s", cut ? "..." : "", name + cut, error->text);
}

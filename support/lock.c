#include "support/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/mapping.h"

/* Whether the descriptor is still the file of that name, which each holder deletes at its end. */
static int is_current(int descriptor, const char *name) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(name, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* Returns 0 or the cause. */
static int hold(fp4_lock *lock, fp4_if_locked policy) {
    for (;;) {
        lock->descriptor = open(lock->name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (lock->descriptor < 0)
            return errno;
        int operation = LOCK_EX | (policy == FP4_REFUSE_IF_LOCKED ? LOCK_NB : 0);
        int cause = flock(lock->descriptor, operation) == 0 ? 0 : errno;
        if (cause == ENOLCK || cause == ENOSYS || cause == EOPNOTSUPP ||
            (!cause && is_current(lock->descriptor, lock->name)))
            return 0;
        (void)close(lock->descriptor);
        if (cause && cause != EINTR)
            return cause;
    }
}

fp4_status fp4_lock_take(fp4_lock *lock, const char *path, fp4_if_locked policy, fp4_error *error) {
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return FP4_OK;
    char resolved[PATH_MAX];
    const char *file = realpath(path, resolved) ? resolved : path, *slash = strrchr(file, '/');
    const char *base = slash ? slash + 1 : file;
    int length = snprintf(lock->name, sizeof lock->name, "%.*s.%.200s.fp4lab-lock",
                          (int)(base - file), file, base);
    int cause = length < (int)sizeof lock->name ? hold(lock, policy) : ENAMETOOLONG;
    if (!cause)
        return FP4_OK;
    lock->name[0] = '\0';
    const char *reason = cause == EWOULDBLOCK ? "another fp4lab is writing it" : strerror(cause);
    return fp4_about(path, fp4_fail(error, FP4_IO_ERROR, "cannot write: %s", reason), error);
}

void fp4_lock_release(fp4_lock *lock) {
    if (!lock->name[0])
        return;
    (void)unlink(lock->name);
    (void)flock(lock->descriptor, LOCK_UN); /* closing is not enough if a child has a copy */
    (void)close(lock->descriptor);
    lock->name[0] = '\0';
}

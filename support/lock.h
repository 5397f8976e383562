/* Keeping two processes from updating one file at once. The file itself gets replaced, or may not
 * exist yet, so the lock is on a hidden file beside it, which is there only meanwhile. */
#ifndef FP4_SUPPORT_LOCK_H
#define FP4_SUPPORT_LOCK_H

#include <limits.h>

#include "support/status.h"

typedef enum fp4_if_locked { FP4_WAIT_IF_LOCKED, FP4_REFUSE_IF_LOCKED } fp4_if_locked;

/* Zeroed, it holds nothing. */
typedef struct fp4_lock {
    char name[PATH_MAX];
    int descriptor;
} fp4_lock;

/* Take it before reading the file, and release it after fp4_outputs_finish. Symbolic links share
 * their target's lock. A device, a pipe, and a file system without locks get none. */
fp4_status fp4_lock_take(fp4_lock *lock, const char *path, fp4_if_locked policy, fp4_error *error);
void fp4_lock_release(fp4_lock *lock);

#endif

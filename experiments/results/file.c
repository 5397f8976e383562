#include "experiments/results/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/output.h"

fp4_status fp4_results_open(fp4_results_file *file, const char *path, const char *const *inputs,
                            fp4_error *error) {
    if (!path)
        return FP4_OK;
    FP4_TRY(fp4_output_check(path, inputs, error));
    FP4_TRY(fp4_lock_take(&file->lock, path, FP4_REFUSE_IF_LOCKED, error));
    file->path = path;
    return FP4_OK;
}

int fp4_results_is_file(const fp4_results_file *file) {
    struct stat about;
    return file->path && (stat(file->path, &about) != 0 || S_ISREG(about.st_mode));
}

/* As NAME.old, or NAME.old2 and so on: what an earlier stub displaced must stay too. */
static fp4_status keep_old(fp4_results_file *file, fp4_error *error) {
    struct stat about;
    char target[PATH_MAX], old[PATH_MAX + 16];
    if (stat(file->path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0 ||
        !realpath(file->path, target))
        return FP4_OK;
    (void)snprintf(old, sizeof old, "%s.old", target);
    for (int number = 2; lstat(old, &about) == 0; number++)
        (void)snprintf(old, sizeof old, "%s.old%d", target, number);
    if (link(target, old) != 0 && rename(target, old) != 0) /* some file systems have no links */
        return fp4_fail(error, FP4_IO_ERROR, "%s: cannot keep its old rows beside it: %s",
                        file->path, strerror(errno));
    memcpy(file->old, old, sizeof file->old);
    return FP4_OK;
}

fp4_status fp4_results_save(fp4_results_file *file, const fp4_rows *rows, fp4_error *error) {
    if (!file->path || file->saved == rows->count)
        return FP4_OK;
    if (file->saved == 0 && !*file->old)
        FP4_TRY(keep_old(file, error));
    FP4_TRY(fp4_rows_write(file->path, rows, error));
    file->saved = rows->count;
    return FP4_OK;
}

fp4_line fp4_results_close(fp4_results_file *file, int is_complete, int has_measured) {
    fp4_line notice = {""};
    if (*file->old && is_complete && has_measured)
        (void)unlink(file->old);
    else if (*file->old)
        notice = fp4_linef("the sweep %s, so what %s held before is kept as %s",
                           is_complete ? "measured nothing" : "did not finish", file->path,
                           strrchr(file->old, '/') + 1);
    fp4_lock_release(&file->lock);
    *file = (fp4_results_file){0};
    return notice;
}

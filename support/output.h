/* Writing files so that a failure leaves what was there before: each is written under a temporary
 * name, and all are renamed once all are complete.
 *
 *     fp4_outputs outputs = {0};
 *     fp4_status status = write_everything(&outputs, error);
 *     return fp4_outputs_finish(&outputs, status, error);
 */
#ifndef FP4_SUPPORT_OUTPUT_H
#define FP4_SUPPORT_OUTPUT_H

#include <stdio.h>

#include "support/status.h"

/* Files that appear together or not at all. Zeroed, it is empty. */
typedef struct fp4_outputs {
    struct fp4_output *first;
    const char *const *inputs; /* NULL, or what none of them may replace, as in protect.h */
} fp4_outputs;

/* A stream for the new content of `path`. fp4_outputs_finish closes it and reports any write that
 * failed, so callers need not check each one. A symbolic link is followed, and a device or pipe is
 * written directly. A tensor file is replaced only by one of its own format. The stream has no
 * fileno. */
fp4_status fp4_outputs_open(fp4_outputs *outputs, const char *path, FILE **stream,
                            fp4_error *error);

/* For a file that is read, changed and written: waits for any other such update of it, and keeps
 * the next one waiting until fp4_outputs_finish. Call it before reading. */
fp4_status fp4_outputs_lock(fp4_outputs *outputs, const char *path, fp4_error *error);

/* Deletes `path`, if it exists, when the other files appear. */
fp4_status fp4_outputs_remove(fp4_outputs *outputs, const char *path, fp4_error *error);

/* Puts every file in place if `status` is FP4_OK, and otherwise discards them. Either way it
 * empties `outputs`, and returns the first failure. */
fp4_status fp4_outputs_finish(fp4_outputs *outputs, fp4_status status, fp4_error *error);

/* Call it before the work whose report, table or figure goes to `path`. It refuses a tensor file,
 * one of `inputs`, and a place that cannot be written. */
fp4_status fp4_output_check(const char *path, const char *const *inputs, fp4_error *error);

/* Like `mkdir -p`. */
fp4_status fp4_make_directories(const char *path, fp4_error *error);

#endif

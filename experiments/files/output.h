/* Writing files so that a failure leaves what was there before: each is written under a temporary
 * name, and all are renamed once all are complete.
 *
 *     fp4_outputs outputs = {0};
 *     fp4_status status = write_everything(&outputs, error);
 *     return fp4_outputs_finish(&outputs, status, error);
 */
#ifndef FP4_EXPERIMENTS_FILES_OUTPUT_H
#define FP4_EXPERIMENTS_FILES_OUTPUT_H

#include <stdio.h>

#include "reference/status.h"

/* Files that appear together or not at all. Zeroed, it is empty. */
typedef struct fp4_outputs {
    struct fp4_output *first;
} fp4_outputs;

/* A stream for the new content of `path`. fp4_outputs_finish closes it and reports any write that
 * failed, so callers need not check each one. A symbolic link is followed, and a device or pipe is
 * written directly. */
fp4_status fp4_outputs_open(fp4_outputs *outputs, const char *path, FILE **stream,
                            fp4_error *error);

/* Deletes `path`, if it exists, when the other files appear. */
fp4_status fp4_outputs_remove(fp4_outputs *outputs, const char *path, fp4_error *error);

/* Puts every file in place if `status` is FP4_OK, and otherwise discards them. Either way it
 * empties `outputs`, and returns the first failure. */
fp4_status fp4_outputs_finish(fp4_outputs *outputs, fp4_status status, fp4_error *error);

/* Like `mkdir -p`. */
fp4_status fp4_make_directories(const char *path, fp4_error *error);

#endif

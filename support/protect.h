/* The files that an output must not replace. They are told by identity and by content, so that no
 * other path or link gets past. */
#ifndef FP4_SUPPORT_PROTECT_H
#define FP4_SUPPORT_PROTECT_H

#include "support/status.h"

/* Refuses a `path` that is one of `inputs`, which ends with NULL or is NULL. A folder among them
 * stands for its .csv and .json files. */
fp4_status fp4_protect_inputs(const char *path, const char *const *inputs, fp4_error *error);

/* Refuses a `path` that holds tensors or is named as if it did. */
fp4_status fp4_protect_tensors(const char *path, fp4_error *error);

/* Refuses a `path` that holds tensors, unless the file `replacement` has the same format. */
fp4_status fp4_protect_format(const char *path, const char *replacement, fp4_error *error);

#endif

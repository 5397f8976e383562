/* What the interpreter that holds a submission does for the sweep. python/fp4lab/submission/
 * mirrors these structs. */
#ifndef FP4_EXPERIMENTS_SUBMISSION_HOST_H
#define FP4_EXPERIMENTS_SUBMISSION_HOST_H

#include "experiments/submission/tuple.h"

typedef struct fp4_loaded {
    void *stream; /* for graphs. It synchronises with the default stream, so that any use of that
                     while a graph is recorded is an error. NULL on the CPU */
    int prepares; /* the file has a hook for untimed work on the weights */
    char idea[192];
} fp4_loaded;

/* A `stream` of NULL is the default stream. FP4_UNSUPPORTED, with the reason, means that the
 * submission cannot run here at all. */
typedef struct fp4_host {
    fp4_status (*load)(const char *file, const char *variant, int wraps_casts, fp4_loaded *loaded,
                       fp4_error *error);
    /* Before each row: drops what earlier ones left behind. */
    fp4_status (*begin)(fp4_error *error);
    fp4_status (*prepare)(const fp4_tuple *tuple, fp4_error *error);
    /* Calls `custom_kernel`, and says whether it returned a tensor other than the output. */
    fp4_status (*call)(const fp4_tuple *tuple, void *stream, int *is_elsewhere, fp4_error *error);
    /* Queues a copy of that tensor to the last call's output. */
    fp4_status (*deliver)(void *stream, fp4_error *error);
} fp4_host;

#endif

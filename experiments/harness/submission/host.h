/* What the interpreter that holds a submission does for the sweep. python/fp4lab/submission/
 * mirrors these structs. */
#ifndef FP4_EXPERIMENTS_HARNESS_SUBMISSION_HOST_H
#define FP4_EXPERIMENTS_HARNESS_SUBMISSION_HOST_H

#include "experiments/harness/submission/contest.h"

typedef struct fp4_host_setting {
    const char *file, *variant;
    int is_interpreted, wraps_casts, is_guarded;
    void *progress; /* an unsigned counter. While it changes, a slow call does not count as hung */
} fp4_host_setting;

typedef struct fp4_loaded {
    void *stream; /* for graphs. It synchronises with the default stream, so that any use of that
                     while a graph is recorded is an error. NULL on the CPU */
    int prepares; /* the file has a hook for untimed work on the weights */
    char idea[192];
} fp4_loaded;

/* Of one call, whether it failed or not. */
typedef struct fp4_call_report {
    int is_elsewhere;    /* it returned a tensor other than the output */
    int is_undecided;    /* what a card makes of this call is unknown, but other calls may run */
    char stand_ins[160]; /* what has run in place of a card or a library, since `begin` */
} fp4_call_report;

/* A `stream` of NULL is the default stream. FP4_UNSUPPORTED, with the reason, means that the
 * submission cannot run here at all. */
typedef struct fp4_host {
    fp4_status (*load)(const fp4_host_setting *setting, fp4_loaded *loaded, fp4_error *error);
    /* Before each row: drops what earlier ones left behind. */
    fp4_status (*begin)(fp4_error *error);
    fp4_status (*prepare)(const fp4_tuple *tuple, fp4_error *error);
    /* Calls `custom_kernel`. */
    fp4_status (*call)(const fp4_tuple *tuple, void *stream, fp4_call_report *report,
                       fp4_error *error);
    /* Queues a copy of the result to the last call's output. */
    fp4_status (*deliver)(void *stream, fp4_error *error);
} fp4_host;

#endif

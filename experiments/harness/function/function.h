/* A sweep of a function that the calling process holds, such as a notebook's.
 * python/fp4lab/_function/_structs.py mirrors these structs. */
#ifndef FP4_EXPERIMENTS_HARNESS_FUNCTION_FUNCTION_H
#define FP4_EXPERIMENTS_HARNESS_FUNCTION_FUNCTION_H

#include "experiments/harness/data/signature.h"
#include "experiments/harness/submission/host.h"
#include "experiments/harness/sweep/request.h"
#include "reference/diagnose.h"

/* As the commands' options. Lists end with NULL, and an empty one gives the default. */
typedef struct fp4_function_options {
    const char *problem, *name, *idea;
    const char *const *suites, *const *shapes, *const *data, *const *protocols;
    const char *const *options; /* each "NAME=V1,V2,..." */
    const char *const *beside;  /* patterns of built-in variants */
    const char *csv;            /* or NULL */
    uint64_t seed;
    double seconds;
    void *stream; /* as in fp4_loaded. With one the function runs on a card, else on the CPU */
    int appends;  /* the file's rows stay */
    int prepares;
    fp4_abilities abilities;
} fp4_function_options;

typedef struct fp4_function_host {
    /* Without `load` and `prepare`. A call's tuple has only the start of its output, which tells
     * the set of operands. FP4_UNSUPPORTED skips one row. */
    fp4_host calls;
    /* Before any call on a set of operands, and again whenever they have changed. */
    fp4_status (*take)(const fp4_arguments *arguments, fp4_error *error);
    /* A row, as a results file of its own, and its outcome's faults. A failure ends the sweep. */
    fp4_status (*report)(const char *row, const fp4_diagnosis *faults, fp4_error *error);
} fp4_function_host;

/* request.c: fills a zeroed request, all but the variant's name. */
fp4_status fp4_function_request(const fp4_function_options *options, fp4_request *request,
                                fp4_error *error);

/* The CPU's, or that of the card. */
fp4_status fp4_function_runtime(const fp4_function_options *options, const fp4_runtime **found,
                                fp4_error *error);

/* `notice` is as from fp4_results_close. */
fp4_status fp4_function_run(const fp4_function_options *options, const fp4_function_host *host,
                            fp4_error *notice, fp4_error *error);

#endif

/* The variants that a sweep can choose from: the build's and the plugins'. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_VARIANT_LIST_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_VARIANT_LIST_H

#include "kernels/variant.h"

#define FP4_MAX_TARGETS 8

typedef struct fp4_listed_variant {
    const fp4_variant *variant;
    fp4_problem problem;
    int target; /* an index into the list's runtimes */
    int plugin; /* how many were loaded before it, or -1 if it is built in */
} fp4_listed_variant;

/* Sorted by problem, target and name. */
typedef struct fp4_variant_list {
    const fp4_runtime *const *runtimes; /* ends with NULL */
    fp4_listed_variant *listings;
    int64_t count, capacity;
    int plugins;
} fp4_variant_list;

/* Both lists end with NULL. Free the list even if this fails. */
fp4_status fp4_variant_list_create(fp4_variant_list *list, const fp4_runtime *const *runtimes,
                                   const fp4_variant *const *variants, fp4_error *error);
void fp4_variant_list_free(fp4_variant_list *list);

/* Adds a variant as the next plugin. */
fp4_status fp4_variant_list_add(fp4_variant_list *list, const fp4_variant *variant,
                                fp4_error *error);

/* Adds the `fp4_plugin_variant` of a shared library, which stays loaded. */
fp4_status fp4_variant_list_load(fp4_variant_list *list, const char *path, fp4_error *error);

#endif

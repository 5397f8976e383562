/* The variants that a sweep can choose from: the build's and the plugins'. */
#ifndef FP4_EXPERIMENTS_SWEEP_CATALOG_H
#define FP4_EXPERIMENTS_SWEEP_CATALOG_H

#include "kernels/variant.h"

#define FP4_MAX_TARGETS 8

typedef struct fp4_listing {
    const fp4_variant *variant;
    fp4_problem problem;
    int target; /* an index into the catalog's runtimes */
    int plugin; /* how many were loaded before it, or -1 if it is built in */
} fp4_listing;

/* Sorted by problem, target and name. */
typedef struct fp4_catalog {
    const fp4_runtime *const *runtimes; /* ends with NULL */
    fp4_listing *listings;
    int64_t count, capacity;
    int plugins;
} fp4_catalog;

/* Both lists end with NULL. Free the catalog even if this fails. */
fp4_status fp4_catalog_create(fp4_catalog *catalog, const fp4_runtime *const *runtimes,
                              const fp4_variant *const *variants, fp4_error *error);
void fp4_catalog_free(fp4_catalog *catalog);

/* Adds a variant as the next plugin. */
fp4_status fp4_catalog_add(fp4_catalog *catalog, const fp4_variant *variant, fp4_error *error);

/* Adds the `fp4_plugin_variant` of a shared library, which stays loaded. */
fp4_status fp4_catalog_load(fp4_catalog *catalog, const char *path, fp4_error *error);

#endif

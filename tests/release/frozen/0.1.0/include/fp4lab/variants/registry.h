/* The variants and targets in this build. The build writes the lists from the files it finds. */
#ifndef FP4_VARIANTS_REGISTRY_H
#define FP4_VARIANTS_REGISTRY_H

#include "fp4lab/kernels/variant.h"

FP4_BEGIN_C

/* Each ends with NULL. Variants are sorted by name. */
extern const fp4_variant *const fp4_variants[];
extern const fp4_runtime *const fp4_runtimes[];

/* NULL if this build has none of that name. */
const fp4_variant *fp4_variant_find(const char *name);
const fp4_runtime *fp4_runtime_find(const char *target);

FP4_END_C
#endif

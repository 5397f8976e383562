#include "variants/registry.h"

#include <string.h>

const fp4_variant *fp4_variant_find(const char *name) {
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++)
        if (strcmp((*variant)->name, name) == 0)
            return *variant;
    return NULL;
}

const fp4_runtime *fp4_runtime_find(const char *target) {
    for (const fp4_runtime *const *runtime = fp4_runtimes; *runtime; runtime++)
        if (strcmp((*runtime)->target, target) == 0)
            return *runtime;
    return NULL;
}

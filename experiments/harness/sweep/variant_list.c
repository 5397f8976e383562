#include "experiments/harness/sweep/variant_list.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/results/row.h"
#include "kernels/descriptor.h"
#include "support/grow.h"
#include "support/mapping.h"

static fp4_status validate(const fp4_variant *variant, fp4_error *error) {
    FP4_TRY(fp4_variant_check_version(variant, error));
    if (!variant->name || !variant->plan || !variant->launch)
        return fp4_fail(error, FP4_INVALID, "its descriptor needs a name, a plan and a launch");
    for (const char *at = variant->name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr(",*?[\\\x7F", *at) ||
            at - variant->name == sizeof(((fp4_row *)0)->variant) - 1)
            return fp4_fail(
                error, FP4_INVALID,
                "its name must be under 96 bytes, with no space and none of , * ? [ \\");
    for (int i = 0; i < fp4_parameter_count(variant); i++) {
        const fp4_parameter *parameter = &variant->parameters[i];
        if (parameter->count < 0 || parameter->count > FP4_MAX_CHOICES)
            return fp4_fail(error, FP4_INVALID, "parameter %s must have at most %d choices",
                            parameter->name, FP4_MAX_CHOICES);
    }
    return FP4_OK;
}

/* The rest of `path` after its first component, if that is `name`. */
static const char *after(const char *path, const char *name) {
    size_t length = strlen(name);
    return strncmp(path, name, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static fp4_status place(const fp4_variant_list *list, fp4_listed_variant *listing,
                        fp4_error *error) {
    const char *name = listing->variant->name;
    for (const fp4_descriptor *const *problem = fp4_descriptors; *problem; problem++) {
        const char *rest = after(name, (*problem)->info.name);
        if (!rest)
            continue;
        listing->problem = (*problem)->id;
        for (int i = 0; i < FP4_MAX_TARGETS && list->runtimes[i]; i++) {
            listing->target = i;
            if (after(rest, list->runtimes[i]->target))
                return FP4_OK;
        }
        return fp4_fail(error, FP4_INVALID, "'%s' names no target that this build has", name);
    }
    return fp4_fail(error, FP4_INVALID,
                    "its name, '%s', must be PROBLEM/TARGET/NAME, such as mxfp4-mm/cpu/mine", name);
}

static fp4_status add(fp4_variant_list *list, const fp4_variant *variant, int plugin,
                      fp4_error *error) {
    fp4_listed_variant listing = {.variant = variant, .plugin = plugin};
    FP4_TRY(validate(variant, error));
    FP4_TRY(place(list, &listing, error));
    int64_t at = 0;
    while (at < list->count && strcmp(list->listings[at].variant->name, variant->name) < 0)
        at++;
    if (at < list->count && strcmp(list->listings[at].variant->name, variant->name) == 0)
        return fp4_fail(error, FP4_INVALID, "there is already a variant named %s", variant->name);
    fp4_listed_variant *listings =
        fp4_grow(list->listings, list->count, &list->capacity, sizeof listing);
    if (!listings)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    memmove(listings + at + 1, listings + at, (size_t)(list->count++ - at) * sizeof listing);
    listings[at] = listing;
    list->listings = listings;
    return FP4_OK;
}

fp4_status fp4_variant_list_create(fp4_variant_list *list, const fp4_runtime *const *runtimes,
                                   const fp4_variant *const *variants, fp4_error *error) {
    *list = (fp4_variant_list){.runtimes = runtimes};
    for (; *variants; variants++)
        FP4_TRY(fp4_about((*variants)->name, add(list, *variants, -1, error), error));
    return FP4_OK;
}

void fp4_variant_list_free(fp4_variant_list *list) {
    free(list->listings);
    *list = (fp4_variant_list){0};
}

fp4_status fp4_variant_list_add(fp4_variant_list *list, const fp4_variant *variant,
                                fp4_error *error) {
    return add(list, variant, list->plugins++, error);
}

fp4_status fp4_variant_list_load(fp4_variant_list *list, const char *path, fp4_error *error) {
    /* Given a bare name, dlopen would search the system's folders and not this one. */
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return fp4_fail(error, FP4_IO_ERROR, "%s: %s", path, strerror(errno));
    void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
    free(absolute);
    if (!library)
        return fp4_fail(error, FP4_INVALID, "cannot load the plugin %s", dlerror());
    const fp4_variant *variant = dlsym(library, "fp4_plugin_variant");
    if (!variant)
        return fp4_fail(error, FP4_INVALID,
                        "%s exports no fp4_plugin_variant: define it with FP4_VARIANT = {...};",
                        path);
    return fp4_about(path, fp4_variant_list_add(list, variant, error), error);
}

/* Summarising a listing: a checkpoint has thousands of tensors, but few kinds. */
#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/inspect.h"

static char *pattern_of(fp4_pool *pool, const char *name, fp4_error *error) {
    char *pattern = fp4_pool_format(pool, error, "%s", name);
    if (!pattern)
        return NULL;
    char *to = pattern;
    for (const char *at = name; *at;) {
        size_t digits = at == name || at[-1] == '.' ? strspn(at, "0123456789") : 0;
        int is_number = digits > 0 && (at[digits] == '.' || !at[digits]);
        *to++ = is_number ? '*' : *at;
        at += is_number ? digits : 1;
    }
    *to = '\0';
    return pattern;
}

static int by_kind(const void *left, const void *right) {
    const fp4_name_group *a = left, *b = right;
    const fp4_listed *x = a->first, *y = b->first;
    int order = strcmp(a->pattern, b->pattern);
    order = order ? order : strcmp(x->array.type_name, y->array.type_name);
    order =
        order ? order
              : strcmp(fp4_array_shape_text(&x->array).text, fp4_array_shape_text(&y->array).text);
    order = order ? order
                  : strcmp(x->convention ? x->convention : "", y->convention ? y->convention : "");
    order = order ? order : (int)x->format - (int)y->format;
    return order ? order : strcmp(x->fault ? x->fault : "", y->fault ? y->fault : "");
}

fp4_status fp4_families_merge(fp4_pool *pool, fp4_name_group *families, int64_t *count,
                              fp4_error *error) {
    int64_t listed = 0;
    for (int64_t i = 0; i < *count; i++) {
        const fp4_listed *item = families[i].first;
        if (item->is_part)
            continue;
        int stands_out = item->nan_scales || item->negative_scales;
        families[listed] = (fp4_name_group){
            stands_out ? item->name : pattern_of(pool, item->name, error), item, 1};
        if (!families[listed++].pattern)
            return FP4_NO_MEMORY;
    }
    qsort(families, (size_t)listed, sizeof *families, by_kind);
    *count = 0;
    for (int64_t i = 0; i < listed; i++) {
        if (*count > 0 && by_kind(&families[*count - 1], &families[i]) == 0)
            families[*count - 1].count++;
        else
            families[(*count)++] = families[i];
    }
    return FP4_OK;
}

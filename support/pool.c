#include "support/pool.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct fp4_pool_item {
    struct fp4_pool_item *next;
    fp4_mapping mapping;
    max_align_t memory[];
} item;

static item *add(fp4_pool *pool, int64_t count, int64_t size, fp4_error *error) {
    int64_t bytes = 0;
    item *added = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes >= 0)
        added = calloc(1, sizeof *added + (size_t)bytes);
    if (!added) {
        fp4_fail(error, FP4_NO_MEMORY, "out of memory: %.3g GB are needed",
                 (double)count * (double)size * 1e-9);
        return NULL;
    }
    added->next = pool->first;
    pool->first = added;
    return added;
}

void *fp4_pool_alloc(fp4_pool *pool, int64_t count, int64_t size, fp4_error *error) {
    item *added = add(pool, count, size, error);
    return added ? added->memory : NULL;
}

char *fp4_pool_format(fp4_pool *pool, fp4_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int64_t size = (int64_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = fp4_pool_alloc(pool, size + 1, 1, error);
    if (text) {
        va_start(arguments, format);
        (void)vsnprintf(text, (size_t)size, format, arguments);
        va_end(arguments);
    }
    return text;
}

fp4_status fp4_pool_map(fp4_pool *pool, const char *path, fp4_mapping *mapping, fp4_error *error) {
    item *added = add(pool, 0, 0, error);
    if (!added)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_map(path, &added->mapping, error));
    *mapping = added->mapping;
    return FP4_OK;
}

void fp4_pool_free(fp4_pool *pool) {
    while (pool->first) {
        item *first = pool->first;
        pool->first = first->next;
        fp4_unmap(&first->mapping);
        free(first);
    }
}

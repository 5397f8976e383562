/* Memory and mapped files that are released together. A loaded tensor may lie in a file or in a
 * converted copy; its user keeps the pool alive and need not know which. */
#ifndef FP4_SUPPORT_POOL_H
#define FP4_SUPPORT_POOL_H

#include "support/mapping.h"

/* Zeroed, it is empty. */
typedef struct fp4_pool {
    struct fp4_pool_item *first;
} fp4_pool;

/* Zeroed memory for `count` items of `size` bytes. NULL, with a message, means FP4_NO_MEMORY. */
void *fp4_pool_alloc(fp4_pool *pool, int64_t count, int64_t size, fp4_error *error);

/* A formatted string. NULL, with a message, means FP4_NO_MEMORY. */
char *fp4_pool_format(fp4_pool *pool, fp4_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

fp4_status fp4_pool_map(fp4_pool *pool, const char *path, fp4_mapping *mapping, fp4_error *error);
void fp4_pool_free(fp4_pool *pool);

#endif

/* Arrays that grow one element at a time. */
#ifndef FP4_SUPPORT_GROW_H
#define FP4_SUPPORT_GROW_H

#include <stdint.h>
#include <stdlib.h>

/* The array with room for element `count`, perhaps moved. NULL leaves it as it was. */
static inline void *fp4_grow(void *items, int64_t count, int64_t *capacity, size_t item_bytes) {
    if (count < *capacity)
        return items;
    int64_t larger = count < 16 ? 32 : 2 * count;
    void *moved = realloc(items, (size_t)larger * item_bytes);
    if (moved)
        *capacity = larger;
    return moved;
}

#endif

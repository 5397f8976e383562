/* Device buffers of one size, in one allocation, with a guard before, between and after them.
 * Where the device can, the last guard is a fence of unmapped pages, which stops reads too. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_BUFFERS_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_BUFFERS_H

#include "kernels/runtime.h"

/* 0x7F is NaN in E4M3 and f16 but 1 in E8M0; 0xFF is NaN in every type. */
enum { FP4_FIRST_POISON = 0x7F, FP4_SECOND_POISON = 0xFF };

/* Where buffers live. */
typedef struct fp4_arena {
    fp4_device *device;
    int is_guarded;   /* if not, each allocation has its exact size, for a memory checker */
    int omits_fences; /* set, too, once the device turns out to have none */
    uint8_t *host;    /* what was last downloaded */
    int64_t host_bytes;
} fp4_arena;

void fp4_arena_free(fp4_arena *arena);
int fp4_is_host(const fp4_device *device);

/* Zeroed, there are none. */
typedef struct fp4_buffers {
    fp4_arena *arena;
    const char *name; /* for messages */
    int count;
    int64_t bytes, stride, guard;
    uint8_t *first, *end; /* of the first buffer, and of the last guard */
    uint8_t *memory;
    int64_t capacity;
    int is_fenced;
} fp4_buffers;

/* Keeps the allocation if it is large enough. With 0 bytes there are no buffers, and the other
 * functions do nothing. */
fp4_status fp4_buffers_fit(fp4_buffers *buffers, fp4_arena *arena, const char *name, int count,
                           int64_t bytes, fp4_error *error);
void fp4_buffers_free(fp4_buffers *buffers);
void *fp4_buffer_at(const fp4_buffers *buffers, int index); /* NULL if there are none */

/* Whether an address of the host lies in the fence before or after these buffers. */
int fp4_buffers_fence_holds(const fp4_buffers *buffers, const void *address);

/* These act on the first `count` buffers. `fill` takes their guards too. */
fp4_status fp4_buffers_fill(const fp4_buffers *buffers, int count, uint8_t byte, fp4_error *error);
fp4_status fp4_buffers_set_guards(const fp4_buffers *buffers, int count, uint8_t poison,
                                  fp4_error *error);

/* Copies the first `period` buffers, with their guards, over all the others in turn. */
fp4_status fp4_buffers_repeat(const fp4_buffers *buffers, int period, fp4_error *error);

fp4_status fp4_buffers_verify_guards(const fp4_buffers *buffers, uint8_t poison, fp4_error *error);

/* Downloads the first `count` buffers and verifies their guards. Buffer i is then at
 * *host + i * stride, until the arena's next download. */
fp4_status fp4_buffers_fetch(const fp4_buffers *buffers, int count, uint8_t poison,
                             const uint8_t **host, fp4_error *error);

/* The offset of the first byte that is not `byte`, or -1. */
int64_t fp4_first_unlike(const uint8_t *bytes, int64_t count, uint8_t byte);

/* The offset of the first byte that differs, or -1. */
int64_t fp4_first_difference(const void *left, const void *right, int64_t count);

/* Never 0. */
uint64_t fp4_digest(const void *start, int64_t bytes);

#endif

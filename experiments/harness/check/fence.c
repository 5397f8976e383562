#include "experiments/harness/check/fence.h"

#include <inttypes.h>
#include <stddef.h>
#include <sys/mman.h>

/* A fence is wide enough that a stray tile, whose rows lie far apart, starts in it. PAGE is a
 * multiple of every system's page size. */
enum { FENCE = 16 << 20, PAGE = 1 << 16 };

static size_t whole_pages(int64_t bytes) {
    return ((size_t)bytes + PAGE - 1) / PAGE * PAGE;
}

fp4_status fp4_fenced_allocate(int64_t bytes, void **memory, fp4_error *error) {
    size_t usable = whole_pages(bytes), total = FENCE + usable + FENCE;
    uint8_t *start = mmap(NULL, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED && mprotect(start + FENCE, usable, PROT_READ | PROT_WRITE) == 0) {
        *memory = start + FENCE + usable - bytes;
        return FP4_OK;
    }
    if (start != MAP_FAILED)
        (void)munmap(start, total);
    return fp4_fail(error, FP4_NO_MEMORY, "out of memory for %" PRId64 " bytes", bytes);
}

void fp4_fenced_release(void *memory, int64_t bytes) {
    size_t usable = whole_pages(bytes);
    (void)munmap((uint8_t *)memory + bytes - usable - FENCE, FENCE + usable + FENCE);
}

int fp4_fence_holds(const void *memory, int64_t bytes, const void *address) {
    uintptr_t end = (uintptr_t)memory + (uintptr_t)bytes, start = end - whole_pages(bytes);
    uintptr_t at = (uintptr_t)address;
    return (at >= end && at < end + FENCE) || (at < start && at >= start - FENCE);
}

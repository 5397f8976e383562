#include "experiments/harness/check/buffers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/harness/check/fence.h"
#include "support/mapping.h"

/* Between the hundreds of buffers of a rotation, long guards would be most of each download. */
enum { LONG_GUARD = 16384, SHORT_GUARD = FP4_ALIGNMENT };

void fp4_arena_free(fp4_arena *arena) {
    free(arena->host);
    arena->host = NULL;
    arena->host_bytes = 0;
}

int fp4_is_host(const fp4_device *device) {
    return strcmp(device->runtime->target, "cpu") == 0;
}

int64_t fp4_first_difference(const void *left, const void *right, int64_t count) {
    if (count <= 0 || memcmp(left, right, (size_t)count) == 0)
        return -1;
    int64_t at = 0;
    while (at < count - 1 && ((const uint8_t *)left)[at] == ((const uint8_t *)right)[at])
        at++;
    return at;
}

int64_t fp4_first_unlike(const uint8_t *bytes, int64_t count, uint8_t byte) {
    if (count > 0 && bytes[0] != byte)
        return 0;
    int64_t at = fp4_first_difference(bytes, bytes + 1, count - 1);
    return at < 0 ? -1 : at + 1;
}

void fp4_buffers_free(fp4_buffers *buffers) {
    fp4_device *device = buffers->memory ? buffers->arena->device : NULL;
    if (device && !buffers->is_fenced)
        device->runtime->release(device, buffers->memory);
    else if (device && fp4_is_host(device))
        fp4_fenced_release(buffers->memory, buffers->capacity);
    else if (device)
        device->runtime->release_fenced(device, buffers->memory, buffers->capacity);
    *buffers = (fp4_buffers){0};
}

static fp4_status allocate_fenced(fp4_device *device, int64_t bytes, void **memory,
                                  fp4_error *error) {
    if (fp4_is_host(device))
        return fp4_fenced_allocate(bytes, memory, error);
    if (!device->runtime->allocate_fenced)
        return FP4_UNSUPPORTED;
    return device->runtime->allocate_fenced(device, bytes, memory, error);
}

/* A fence takes the place of the last guard. */
static fp4_status allocate(fp4_buffers *buffers, fp4_arena *arena, int64_t total, int64_t guard,
                           fp4_error *error) {
    fp4_device *device = arena->device;
    void *memory = NULL;
    fp4_buffers_free(buffers);
    fp4_status status = FP4_UNSUPPORTED;
    if (guard && !arena->omits_fences)
        status = allocate_fenced(device, total - guard, &memory, error);
    int is_fenced = status != FP4_UNSUPPORTED;
    arena->omits_fences = !is_fenced;
    FP4_TRY(is_fenced ? status : device->runtime->allocate(device, total, &memory, error));
    *buffers = (fp4_buffers){.arena = arena,
                             .memory = memory,
                             .capacity = is_fenced ? total - guard : total,
                             .is_fenced = is_fenced};
    return FP4_OK;
}

fp4_status fp4_buffers_fit(fp4_buffers *buffers, fp4_arena *arena, const char *name, int count,
                           int64_t bytes, fp4_error *error) {
    buffers->count = 0;
    buffers->bytes = 0;
    if (bytes == 0)
        return FP4_OK;
    if (bytes < 0 || bytes > INT64_C(1) << 48)
        return fp4_fail(error, FP4_NO_MEMORY, "%s: out of memory for %" PRId64 " bytes", name,
                        bytes);
    int64_t guard = !arena->is_guarded ? 0 : count == 1 ? LONG_GUARD : SHORT_GUARD;
    int64_t stride = (bytes + FP4_ALIGNMENT - 1) / FP4_ALIGNMENT * FP4_ALIGNMENT + guard;
    int64_t total = guard ? guard + count * stride : (count - 1) * stride + bytes;
    int64_t room = buffers->capacity + (buffers->is_fenced ? guard : 0);
    if (arena != buffers->arena || total > room || (!guard && total != room))
        FP4_TRY(fp4_about(name, allocate(buffers, arena, total, guard, error), error));
    total -= buffers->is_fenced ? guard : 0;
    buffers->name = name;
    buffers->count = count;
    buffers->bytes = bytes;
    buffers->stride = stride;
    buffers->guard = guard;
    buffers->end = buffers->memory + buffers->capacity;
    buffers->first = buffers->end - total + guard;
    return FP4_OK;
}

void *fp4_buffer_at(const fp4_buffers *buffers, int index) {
    return buffers->count ? buffers->first + index * buffers->stride : NULL;
}

int fp4_buffers_fence_holds(const fp4_buffers *buffers, const void *address) {
    return buffers->is_fenced && buffers->count && fp4_is_host(buffers->arena->device) &&
           fp4_fence_holds(buffers->memory, buffers->capacity, address);
}

/* Gap i lies before buffer i, and the last gap after the last buffer. */
static uint8_t *gap_start(const fp4_buffers *buffers, int gap) {
    return gap == 0 ? buffers->first - buffers->guard
                    : buffers->first + (gap - 1) * buffers->stride + buffers->bytes;
}

static uint8_t *gap_end(const fp4_buffers *buffers, int gap) {
    return gap == buffers->count ? buffers->end : buffers->first + gap * buffers->stride;
}

static fp4_status fill(const fp4_buffers *buffers, uint8_t *start, const uint8_t *end, uint8_t byte,
                       fp4_error *error) {
    fp4_device *device = buffers->arena->device;
    return start == end ? FP4_OK : device->runtime->fill(device, start, byte, end - start, error);
}

fp4_status fp4_buffers_fill(const fp4_buffers *buffers, int count, uint8_t byte, fp4_error *error) {
    if (!buffers->count)
        return FP4_OK;
    return fill(buffers, gap_start(buffers, 0), gap_end(buffers, count), byte, error);
}

fp4_status fp4_buffers_set_guards(const fp4_buffers *buffers, int count, uint8_t poison,
                                  fp4_error *error) {
    for (int gap = 0; buffers->count && gap <= count; gap++)
        FP4_TRY(fill(buffers, gap_start(buffers, gap), gap_end(buffers, gap), poison, error));
    return FP4_OK;
}

fp4_status fp4_buffers_repeat(const fp4_buffers *buffers, int period, fp4_error *error) {
    for (int done = period; done < buffers->count; done *= 2) {
        fp4_device *device = buffers->arena->device;
        uint8_t *to = fp4_buffer_at(buffers, done);
        int upto = 2 * done < buffers->count ? 2 * done : buffers->count;
        FP4_TRY(
            device->runtime->copy(device, to, buffers->first, gap_end(buffers, upto) - to, error));
    }
    return FP4_OK;
}

static fp4_status download(fp4_arena *arena, const uint8_t *start, int64_t bytes,
                           fp4_error *error) {
    if (bytes > arena->host_bytes) {
        fp4_arena_free(arena);
        arena->host = malloc((size_t)bytes);
        if (!arena->host)
            return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
        arena->host_bytes = bytes;
    }
    return arena->device->runtime->download(arena->device, arena->host, start, bytes, error);
}

static fp4_status verify_gap(const fp4_buffers *buffers, int gap, const uint8_t *host,
                             uint8_t poison, fp4_error *error) {
    int64_t bytes = gap_end(buffers, gap) - gap_start(buffers, gap);
    int64_t at = fp4_first_unlike(host, bytes, poison);
    if (at < 0)
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID,
                    "a guard was overwritten: byte %" PRId64 " of %s, which has %" PRId64 " bytes",
                    gap == 0 ? at - bytes : buffers->bytes + at, buffers->name, buffers->bytes);
}

fp4_status fp4_buffers_verify_guards(const fp4_buffers *buffers, uint8_t poison, fp4_error *error) {
    for (int gap = 0; buffers->count && gap <= buffers->count; gap++) {
        const uint8_t *start = gap_start(buffers, gap);
        int64_t bytes = gap_end(buffers, gap) - start;
        if (bytes <= 0)
            continue;
        FP4_TRY(download(buffers->arena, start, bytes, error));
        FP4_TRY(verify_gap(buffers, gap, buffers->arena->host, poison, error));
    }
    return FP4_OK;
}

fp4_status fp4_buffers_fetch(const fp4_buffers *buffers, int count, uint8_t poison,
                             const uint8_t **host, fp4_error *error) {
    *host = NULL;
    if (!buffers->count)
        return FP4_OK;
    const uint8_t *start = gap_start(buffers, 0);
    FP4_TRY(download(buffers->arena, start, gap_end(buffers, count) - start, error));
    *host = buffers->arena->host + buffers->guard;
    for (int gap = 0; gap <= count; gap++)
        FP4_TRY(verify_gap(buffers, gap, buffers->arena->host + (gap_start(buffers, gap) - start),
                           poison, error));
    return FP4_OK;
}

uint64_t fp4_digest(const void *start, int64_t bytes) {
    uint64_t digest = 0;
    for (int64_t i = 0; i < bytes; i += 8) {
        uint64_t word = 0;
        if (bytes - i >= 8)
            memcpy(&word, (const uint8_t *)start + i, sizeof word);
        else
            memcpy(&word, (const uint8_t *)start + i, (size_t)(bytes - i));
        digest = (digest ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        digest ^= digest >> 32;
    }
    return digest | 1;
}

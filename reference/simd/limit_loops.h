/* Loops that only read, or only multiply: the limits that the other loops are measured against. */
#ifndef FP4_REFERENCE_SIMD_LIMIT_LOOPS_H
#define FP4_REFERENCE_SIMD_LIMIT_LOOPS_H

#include "reference/simd/vectors.h"

/* So that the compiler cannot drop the work. */
INLINE void use(i32s result) {
    volatile i32s kept = result;
    (void)kept;
}

/* Several streams at once keep more of the hardware's prefetchers busy. */
static TARGET void read_only(const void *memory, int64_t bytes) {
    enum { STREAMS = 4 };
    const uint8_t *from = memory;
    int64_t length = bytes / (STREAMS * VECTOR_BYTES) * VECTOR_BYTES;
    i32s seen = {0};
    for (int64_t at = 0; at < length; at += VECTOR_BYTES) {
        UNROLLED
        for (int stream = 0; stream < STREAMS; stream++) {
            i32s loaded;
            memcpy(&loaded, from + stream * length + at, sizeof loaded);
            seen |= loaded;
        }
    }
    for (int64_t at = STREAMS * length; at < bytes; at++)
        seen |= from[at];
    use(seen);
}

/* Each chain multiplies its own result, so nothing can be hoisted; there are enough chains to hide
 * the latency. */
static TARGET int64_t multiply_only(int64_t rounds) {
    enum { CHAINS = 12 };
    i32s chains[CHAINS];
    i8s factor = (i8s)dot_start((int32_t)(rounds & 0x7F7F));
    UNROLLED
    for (int i = 0; i < CHAINS; i++)
        chains[i] = dot_start(i + 1);
    for (int64_t round = 0; round < rounds; round++) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            chains[i] = dot_add(chains[i], (i8s)chains[i], factor);
    }
    UNROLLED
    for (int i = 0; i < CHAINS; i++)
        use(chains[i]);
    return rounds * CHAINS * VECTOR_BYTES;
}

#endif

/* 128-bit vectors in plain C, which compilers turn into NEON or SSE2. */
#define VECTOR_BYTES 16
#define TARGET
#include "reference/simd/vectors.h"

enum { TILE_ROWS = 4 };

typedef uint16_t u16s __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32s __attribute__((vector_size(VECTOR_BYTES)));

INLINE i8s look_up(const int8_t table[16], i8s indices) {
    i8s found = {0};
    UNROLLED
    for (int8_t i = 0; i < 16; i++)
        found |= (indices == i) & table[i];
    return found;
}

INLINE i32s interleave(i32s x, i32s y, int half) {
    return half ? (i32s){x[2], y[2], x[3], y[3]} : (i32s){x[0], y[0], x[1], y[1]};
}

/* The running form is two 16-bit sums a lane. */
INLINE i32s dot_start(int32_t offset) {
    return (i32s){0} + (offset & 0xFFFF);
}

INLINE i32s dot_add(i32s running, i8s b, i8s a) {
    u16s even = ((u16s)b & 0xFF) * (u16s)((i16s)((u16s)a << 8) >> 8);
    u16s odd = ((u16s)b >> 8) * (u16s)((i16s)a >> 8);
    return (i32s)((u16s)running + even + odd);
}

INLINE i32s dot_total(i32s running) {
    return (i32s)((u32s)running + ((u32s)running << 16)) >> 16;
}

INLINE f64s widen(i32s x, int half) {
    typedef double all_lanes __attribute__((vector_size(2 * VECTOR_BYTES)));
    all_lanes wide = __builtin_convertvector(x, all_lanes);
    return half ? (f64s){wide[2], wide[3]} : (f64s){wide[0], wide[1]};
}

INLINE f64s multiply_add(f64s x, f64s y, f64s z) {
    return x * y + z;
}

#include "reference/simd/loops.h"

const fp4_simd fp4_portable_loops = LOOPS;

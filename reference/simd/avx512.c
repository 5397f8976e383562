/* 512-bit vectors with VNNI: one instruction multiplies 64 pairs of bytes and adds them on. */
#include "reference/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#include "reference/simd/vectors.h"

enum { TILE_ROWS = 8 };

INLINE i8s look_up(const int8_t table[16], i8s indices) {
    __m512i tables = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (i8s)_mm512_shuffle_epi8(tables, (__m512i)indices);
}

INLINE i32s interleave(i32s x, i32s y, int half) {
    i32s lanes = (i32s){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23} + 8 * half;
    return (i32s)_mm512_permutex2var_epi32((__m512i)x, (__m512i)lanes, (__m512i)y);
}

INLINE i32s dot_start(int32_t offset) {
    return (i32s)_mm512_set1_epi32(offset);
}

INLINE i32s dot_add(i32s running, i8s b, i8s a) {
    return (i32s)_mm512_dpbusd_epi32((__m512i)running, (__m512i)b, (__m512i)a);
}

INLINE i32s dot_total(i32s running) {
    return running;
}

INLINE f64s widen(i32s x, int half) {
    return _mm512_cvtepi32_pd(half ? _mm512_extracti64x4_epi64((__m512i)x, 1)
                                   : _mm512_castsi512_si256((__m512i)x));
}

INLINE f64s multiply_add(f64s x, f64s y, f64s z) {
    return _mm512_fmadd_pd(x, y, z);
}

#include "reference/simd/loops.h"

const fp4_simd fp4_avx512_loops = LOOPS;
#endif

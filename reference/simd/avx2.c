/* 256-bit vectors. One instruction multiplies 32 pairs of bytes, and a second adds them on. */
#include "reference/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,fma")))
#include "reference/simd/vectors.h"

enum { TILE_ROWS = 4 };

INLINE i8s look_up(const int8_t table[16], i8s indices) {
    __m256i tables = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (i8s)_mm256_shuffle_epi8(tables, (__m256i)indices);
}

INLINE i32s interleave(i32s x, i32s y, int half) {
    __m256i low = _mm256_unpacklo_epi32((__m256i)x, (__m256i)y);
    __m256i high = _mm256_unpackhi_epi32((__m256i)x, (__m256i)y);
    return half ? (i32s)_mm256_permute2x128_si256(low, high, 0x31)
                : (i32s)_mm256_permute2x128_si256(low, high, 0x20);
}

/* The running form is two 16-bit sums a lane. */
INLINE i32s dot_start(int32_t offset) {
    return (i32s)_mm256_set1_epi32(offset & 0xFFFF);
}

INLINE i32s dot_add(i32s running, i8s b, i8s a) {
    return (i32s)_mm256_add_epi16((__m256i)running, _mm256_maddubs_epi16((__m256i)b, (__m256i)a));
}

INLINE i32s dot_total(i32s running) {
    return (i32s)_mm256_madd_epi16((__m256i)running, _mm256_set1_epi16(1));
}

INLINE f64s widen(i32s x, int half) {
    return _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256((__m256i)x, 1)
                                   : _mm256_castsi256_si128((__m256i)x));
}

INLINE f64s multiply_add(f64s x, f64s y, f64s z) {
    return _mm256_fmadd_pd(x, y, z);
}

#include "reference/simd/loops.h"

const fp4_simd fp4_avx2_loops = LOOPS;
#endif

/* The panels' loops in 256-bit vectors. */
#include "kernels/cpu/panels.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 4, HELD_VECTORS = 2 };
#define TARGET __attribute__((target("avx2,fma")))
#include "kernels/cpu/panel_vectors.h"

INLINE u32s extend(u16x8 x, int index) {
    return (u32s)_mm_cvtepu16_epi32(index ? _mm_srli_si128((__m128i)x, 8) : (__m128i)x);
}

INLINE u32s every_fourth(const uint8_t *words, int first) {
    __m256i places = _mm256_set1_epi64x(first + ((first + 4L) << 32));
    __m256i low = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)words), places);
    __m256i high =
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)(words + 32)), places);
    return (u32s)_mm256_castsi256_si128(_mm256_blend_epi32(low, high, 0xC));
}

INLINE f64s widen(u32s bits) {
    return _mm256_cvtps_pd((__m128)bits);
}

INLINE f64s multiply_add(double x, f64s y, f64s z) {
    return _mm256_fmadd_pd(_mm256_set1_pd(x), y, z);
}

#include "kernels/cpu/panel_loops.h"

TARGET void fp4_add_panels_avx2(fp4_panel_tile *tile) {
    add_panels(tile);
}
#endif

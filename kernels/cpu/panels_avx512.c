/* The panels' loops in 512-bit vectors. */
#include "kernels/cpu/panels.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 8, HELD_VECTORS = 4 };
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#include "kernels/cpu/panel_vectors.h"

INLINE u32s extend(u16x8 x, int index) {
    (void)index;
    return (u32s)_mm256_cvtepu16_epi32((__m128i)x);
}

INLINE u32s every_fourth(const uint8_t *words, int first) {
    __m512i places =
        _mm512_zextsi256_si512((__m256i)((u32s){0, 4, 8, 12, 16, 20, 24, 28} + (uint32_t)first));
    return (u32s)_mm512_castsi512_si256(_mm512_permutex2var_epi32(_mm512_loadu_si512(words), places,
                                                                  _mm512_loadu_si512(words + 64)));
}

INLINE f64s widen(u32s bits) {
    return _mm512_cvtps_pd((__m256)bits);
}

INLINE f64s multiply_add(double x, f64s y, f64s z) {
    return _mm512_fmadd_pd(_mm512_set1_pd(x), y, z);
}

#include "kernels/cpu/panel_loops.h"

TARGET void fp4_add_panels_avx512(fp4_panel_tile *tile) {
    add_panels(tile);
}
#endif

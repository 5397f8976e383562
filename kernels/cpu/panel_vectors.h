/* Vector types for one instruction set. Its file defines LANES, HELD_VECTORS (the vectors of sums
 * that a row keeps in registers) and TARGET, includes this, defines the functions declared below,
 * and then includes panel_loops.h. */
#ifndef FP4_KERNELS_CPU_PANEL_VECTORS_H
#define FP4_KERNELS_CPU_PANEL_VECTORS_H

#include <stdint.h>
#include <string.h>

#include "support/unrolling.h"

typedef int16_t i16x8 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));
typedef uint32_t u32s __attribute__((vector_size(4 * LANES)));
typedef double f64s __attribute__((vector_size(8 * LANES), may_alias));

/* Lanes `LANES * index` and on. */
INLINE u32s extend(u16x8 x, int index);

/* Words `first`, `first + 4` and so on, of 4 * LANES at any alignment. */
INLINE u32s every_fourth(const uint8_t *words, int first);

/* Of the f32 with these bits. */
INLINE f64s widen(u32s bits);

/* x y + z. The products are exact, so it may be fused or not. */
INLINE f64s multiply_add(double x, f64s y, f64s z);

/* Or else gcc loads it again for each use. */
INLINE f64s in_register(f64s x) {
#ifdef __x86_64__
    __asm__("" : "+v"(x));
#endif
    return x;
}

#endif

/* Vector types for one instruction set. Its file defines VECTOR_BYTES and TARGET, includes this,
 * defines the functions declared below, and then includes loops.h. */
#ifndef FP4_REFERENCE_SIMD_VECTORS_H
#define FP4_REFERENCE_SIMD_VECTORS_H

#include "reference/rounding.h"
#include "reference/simd.h"
#include "support/sizes.h"
#include "support/unrolling.h"

enum { LANES = VECTOR_BYTES / 4 };

typedef int8_t i8s __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t i16s __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32s __attribute__((vector_size(VECTOR_BYTES)));
typedef double f64s __attribute__((vector_size(VECTOR_BYTES)));

/* table[index], for indices under 16. */
INLINE i8s look_up(const int8_t table[16], i8s indices);

/* The lanes of the first or second halves of x and y, in turn. */
INLINE i32s interleave(i32s x, i32s y, int half);

/* A running dot product of four bytes a lane, in whatever form suits the instructions. `b` is
 * unsigned. The total of a block fits 16 bits. */
INLINE i32s dot_start(int32_t offset);
INLINE i32s dot_add(i32s running, i8s b, i8s a);
INLINE i32s dot_total(i32s running);

INLINE f64s widen(i32s x, int half);

/* x y + z. Its callers' products are exact, so it may be fused or not. */
INLINE f64s multiply_add(f64s x, f64s y, f64s z);

#endif

/* An array as NVIDIA's copy engine (TMA) is told of it, to fetch boxes of it. */
#ifndef FP4_KERNELS_BOXED_ARRAY_H
#define FP4_KERNELS_BOXED_ARRAY_H

#include <stdint.h>

/* A dense array of 32-bit words, fastest dimension first. What a box holds beyond it reads as 0. */
typedef struct fp4_boxed_array {
    const void *start;
    int64_t sizes[3];
    int box[3];
    int swizzled; /* by the 128-byte pattern; the box's rows are then 128 bytes */
    int doubled;  /* the words have 64 bits, since a box's side has at most 256 of them */
} fp4_boxed_array;

#endif

/* The fast loops, which simd/ builds for each instruction set. One is chosen at run time. All give
 * the bits of the plain definitions. */
#ifndef FP4_REFERENCE_SIMD_H
#define FP4_REFERENCE_SIMD_H

#include "reference/recipes.h"
#include "reference/tensor_core.h"

/* From slowest to fastest. */
typedef enum fp4_isa { FP4_PORTABLE, FP4_AVX2, FP4_AVX512_VNNI, FP4_ISA_COUNT } fp4_isa;

enum {
    FP4_LANES = 16,    /* the most columns that a vector holds; every set's count divides it */
    FP4_STRETCH = 512, /* elements of K that are unpacked at a time */
    FP4_PANEL = 8      /* rows of B that are widened to f64 at a time */
};

/* The odd cache line keeps rows out of each other's sets. */
typedef struct fp4_stretch {
    double values[FP4_STRETCH + 8];
} fp4_stretch;

/* A stretch of a row of A. Codes are doubled, and those of low and high nibbles kept apart. */
typedef struct fp4_unpacked_row {
    int8_t codes[2][FP4_STRETCH / 2];
    int32_t offsets[FP4_STRETCH / 16]; /* cancel the bias that makes B's codes unsigned */
    double scales[FP4_STRETCH / 16];   /* quartered, to undo both doublings */
} fp4_unpacked_row;

/* Rows of A against rows of each B, over all of K. */
typedef struct fp4_tile {
    const fp4_product *product;
    int64_t row, col, rows, cols;
    int of_magnitudes;          /* sums |a| |b| rather than a b */
    fp4_unpacked_row *unpacked; /* scratch for `rows` */
    double *sums[2];            /* for each B: [rows, stride], with `cols` padded to FP4_LANES */
    int64_t stride;
} fp4_tile;

#define FP4_UNSETTLED UINT32_MAX /* no rounding gives these bits */

typedef struct fp4_simd {
    /* As fp4_quantize_plainly; and the bits of the largest f32 magnitude in those blocks. */
    void (*quantize)(const fp4_quantizing *job, int64_t first, int64_t end);
    uint32_t (*largest)(const fp4_quantizing *job, int64_t first, int64_t end);

    /* Each block's term is exact, and the terms are added in f64. Tensor scales are left out. */
    void (*sum_tile)(const fp4_tile *tile);

    /* Adds the dot product of a[r] and b[c] to sums[r * stride + c], for c under FP4_PANEL. `count`
     * is a multiple of FP4_LANES. */
    void (*add_dots)(const fp4_stretch *a, int64_t rows, const fp4_stretch *b, int64_t count,
                     double *sums, int64_t stride);

    /* The bits that every number within errors[i] of values[i] rounds to, or else FP4_UNSETTLED.
     * Returns whether any is unsettled. `count` is a multiple of FP4_LANES. */
    int (*settle)(fp4_dtype type, const double *values, const double *errors, int64_t count,
                  uint32_t *bits);

    float (*tensor_core_dot)(const fp4_tensor_core *core, fp4_dtype operand_type, float sum,
                             const float *a, const float *b, int64_t count);

    /* For measuring the machine's limits. `multiply_only` returns how many multiplies it did. */
    void (*read_only)(const void *memory, int64_t bytes);
    int64_t (*multiply_only)(int64_t rounds);
} fp4_simd;

const char *fp4_isa_name(fp4_isa isa);
fp4_isa fp4_isa_best(void);
const fp4_simd *fp4_simd_find(fp4_isa isa); /* NULL if this CPU lacks it */
const fp4_simd *fp4_simd_best(void);

extern const fp4_simd fp4_portable_loops, fp4_avx2_loops, fp4_avx512_loops;

#endif

/* The problems that kernels solve, and the buffers of one call. */
#ifndef FP4_KERNELS_PROBLEM_H
#define FP4_KERNELS_PROBLEM_H

#include "reference/formats.h"

FP4_BEGIN_C

typedef enum fp4_problem {
    FP4_MXFP4_MM,    /* quantize A from bf16 by mx-even, then A B^T */
    FP4_NVFP4_DUAL,  /* silu(A B1^T) * (A B2^T) */
    FP4_NVFP4_GEMM,  /* A B^T */
    FP4_MXFP4_W4A16, /* bf16 A times B^T, times factors, plus a bias: see linear.h */
    FP4_NVFP4_W4A16,
    FP4_MXFP4_MOE, /* the experts of one layer: see moe.h */
    FP4_NVFP4_MOE,
    FP4_PROBLEM_COUNT
} fp4_problem;

typedef struct fp4_problem_info {
    const char *name; /* such as "mxfp4-mm" */
    fp4_format format;
    fp4_dtype out_type; /* the default */
    int products;       /* how many B operands */
} fp4_problem_info;

const fp4_problem_info *fp4_problem_describe(fp4_problem problem);
fp4_status fp4_problem_find(const char *name, fp4_problem *problem, fp4_error *error);

/* A is [m, k], each B is [n, k] and C is [m, n], in `l` batches. */
typedef struct fp4_shape {
    int64_t m, n, k, l;
} fp4_shape;

#define FP4_MAX_DIMENSION (INT64_C(1) << 20) /* of m, n and k */
#define FP4_MAX_BATCHES 1024

/* All that a plan may depend on, but for the options of instance.h. */
typedef struct fp4_task {
    fp4_problem problem;
    fp4_shape shape;
    fp4_dtype out_type; /* bf16; the NVFP4 problems also write f16 */
    /* No earlier work on the stream writes B or its scales, so a kernel may fetch them while that
     * work drains. */
    int constant_weights;
} fp4_task;

/* n is a multiple of 16. What k must be a multiple of, and whether l may be over 1, is up to the
 * problem. */
fp4_status fp4_task_validate(const fp4_task *task, fp4_error *error);

/* One quantized operand, in both forms. In each buffer the batches follow one another. */
typedef struct fp4_operand {
    const uint8_t *data;            /* [rows, k / 2] */
    const uint8_t *scales;          /* [rows, k / block] */
    const uint8_t *shuffled_data;   /* MXFP4: aiter-weight. NVFP4: NULL */
    const uint8_t *shuffled_scales; /* MXFP4: aiter-scales. NVFP4: blocked. Padding is arbitrary */
} fp4_operand;

#define FP4_ALIGNMENT 256

/* Device memory, each buffer aligned to FP4_ALIGNMENT. What a problem lacks is NULL. A problem
 * with more buffers has arguments of its own, whose first member is this. */
typedef struct fp4_args {
    const uint16_t *a_bf16; /* mxfp4-mm: [m, k] */
    fp4_operand a;          /* the NVFP4 problems */
    fp4_operand b[2];
    const float *factors; /* NVFP4: one per product, which multiplies its sums; NULL means 1 */
    void *c;              /* [l, m, n] */
    void *workspace;      /* may hold anything */
    void *state;          /* zeroed once by the caller; each call leaves it zero */
    void *prepared;       /* written by the variant's `prepare` */
    void *stream;         /* a cudaStream_t or the like; NULL on the CPU */
} fp4_args;

FP4_END_C
#endif

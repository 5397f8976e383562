/* Calling a kernel with one-hot activations, so that each output is one weight. */
#ifndef FP4_REFERENCE_DIAGNOSE_READBACK_H
#define FP4_REFERENCE_DIAGNOSE_READBACK_H

#include "reference/dense.h"
#include "support/pool.h"

typedef struct fp4_readback {
    fp4_dense_shape shape;
    fp4_dense_kernel kernel;
    int calls;
    fp4_matrix b;
    uint8_t *data, *scales; /* B's, to be filled before each reading */
    int64_t *ks, count;     /* the columns of B that are read */
    float *seen;            /* [count, n] */
    int is_linear;
    fp4_product product;
    fp4_linear linear;
    void *a, *c;
} fp4_readback;

/* The scale byte of 1. */
static inline uint8_t fp4_unit_scale(fp4_format format) {
    return format == FP4_MXFP4 ? 127 : 0x38;
}

/* It has the sizes and types of `like`, and lasts as long as the pool. */
fp4_status fp4_readback_open(fp4_readback *readback, fp4_dense like, fp4_dense_kernel kernel,
                             fp4_pool *pool, fp4_error *error);

void fp4_readback_fill(const fp4_readback *readback, int code, int scale);

/* Reads ks[first] up to ks[end] into `seen`, with a call for each M of them. */
fp4_status fp4_read_back(fp4_readback *readback, int64_t first, int64_t end, fp4_error *error);

#endif

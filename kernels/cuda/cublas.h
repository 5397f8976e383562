/* cuBLAS for the peers. It is loaded when first planned, so nothing else depends on it. */
#ifndef FP4_KERNELS_CUDA_CUBLAS_H
#define FP4_KERNELS_CUDA_CUBLAS_H

#include "kernels/runtime.h"

FP4_BEGIN_C

#define FP4_CUBLAS_WORKSPACE_BYTES (INT64_C(32) << 20) /* what NVIDIA advises for Hopper */

typedef struct fp4_cublas fp4_cublas;

/* C = factor A B^T for row-major matrices, summed in f32. */
typedef struct fp4_cublas_product {
    fp4_shape shape;
    fp4_dtype operand_type, out_type; /* equal, or the output is f32 */
    const void *a, *b;
    void *c;
    const float *factor; /* on the device, or NULL */
    const float *zero;   /* on the device; needed with `factor` */
    void *workspace;
    void *stream;
} fp4_cublas_product;

/* FP4_UNSUPPORTED if the library is missing. On success, `version` names it. */
fp4_status fp4_cublas_open(fp4_device *device, char *version, int size, fp4_error *error);
void fp4_cublas_close(fp4_cublas *cublas);
fp4_status fp4_cublas_multiply(fp4_device *device, const fp4_cublas_product *product,
                               fp4_error *error);

FP4_END_C
#endif

/* cuBLASLt for the peers. It is loaded when first planned, and kept in the device's context. */
#ifndef FP4_KERNELS_CUDA_CUBLASLT_H
#define FP4_KERNELS_CUDA_CUBLASLT_H

#include <cublasLt.h>

#include "kernels/cuda/cublas.h"

FP4_BEGIN_C

typedef struct fp4_cublaslt fp4_cublaslt;

/* C = A B^T for row-major matrices, summed in f32. What follows the operands may be NULL. */
typedef struct fp4_cublaslt_product {
    fp4_shape shape;
    cudaDataType operand_type;
    fp4_dtype out_type;
    const void *a, *b;
    const void *a_scales, *b_scales; /* of FP4 operands */
    int32_t scale_mode;              /* a cublasLtMatmulMatrixScale_t */
    const void *bias;                /* of each column, in the output's type */
    void *c;
    void *workspace; /* FP4_CUBLAS_WORKSPACE_BYTES */
    void *stream;
} fp4_cublaslt_product;

/* FP4_UNSUPPORTED if the library is missing. On success, `version` names it. */
fp4_status fp4_cublaslt_open(fp4_device *device, char *version, int size, fp4_error *error);
void fp4_cublaslt_close(fp4_cublaslt *lt);

/* The library's first choice. It asks which pointers are NULL, and reads nothing behind them. */
fp4_status fp4_cublaslt_choose(fp4_device *device, const fp4_cublaslt_product *product,
                               cublasLtMatmulAlgo_t *algorithm, fp4_error *error);
fp4_status fp4_cublaslt_multiply(fp4_device *device, const fp4_cublaslt_product *product,
                                 const cublasLtMatmulAlgo_t *algorithm, fp4_error *error);

FP4_END_C
#endif

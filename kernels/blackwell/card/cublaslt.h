/* cuBLASLt, which is loaded when a peer is first planned, and kept in the device's context. */
#ifndef FP4_KERNELS_BLACKWELL_CARD_CUBLASLT_H
#define FP4_KERNELS_BLACKWELL_CARD_CUBLASLT_H

typedef struct fp4_cublaslt fp4_cublaslt;

void fp4_cublaslt_close(fp4_cublaslt *lt);

#endif

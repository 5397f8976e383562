/* OpenBLAS, loaded at run time so that the command starts without it. */
#ifndef FP4_KERNELS_CPU_OPENBLAS_H
#define FP4_KERNELS_CPU_OPENBLAS_H

#include "support/status.h"

enum { FP4_CBLAS_ROW_MAJOR = 101, FP4_CBLAS_AS_IS = 111, FP4_CBLAS_TRANSPOSED = 112 };

/* Zeroed, it is not loaded. */
typedef struct fp4_openblas {
    void (*sgemm)(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                  const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                  int c_stride);
    char description[96]; /* its version, the CPU that its kernels are for, and its threads */
} fp4_openblas;

/* Does nothing the second time. FP4_UNSUPPORTED if the machine has no OpenBLAS. It sets variables
 * of the environment while it loads, so no other thread may use that meanwhile. */
fp4_status fp4_openblas_load(fp4_openblas *openblas, int threads, fp4_error *error);

#endif

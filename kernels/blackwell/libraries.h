/* Other people's block-scaled GEMMs, as the peers call them. */
#ifndef FP4_KERNELS_BLACKWELL_LIBRARIES_H
#define FP4_KERNELS_BLACKWELL_LIBRARIES_H

#include "kernels/variant.h"

FP4_BEGIN_C

#define FP4_LIBRARY_WORKSPACE_BYTES (INT64_C(32) << 20) /* what NVIDIA advises */

/* One batch of C = A B^T, row-major, with `blocked` scales. Buffers are aligned to 32 bytes. */
typedef struct fp4_library_product {
    fp4_format format;
    int64_t m, n, k;
    fp4_dtype out_type;
    const uint8_t *codes[2], *scales[2]; /* of A and B */
    void *c, *workspace, *stream;
} fp4_library_product;

typedef struct fp4_library_choice {
    uint64_t words[8];
} fp4_library_choice;

/* Both functions are NULL if the build lacks the library. */
typedef struct fp4_gemm_library {
    /* For a product without its buffers. Names the library in plan->note, or is FP4_UNSUPPORTED. */
    fp4_status (*choose)(fp4_plan *plan, const fp4_library_product *product,
                         fp4_library_choice *choice, fp4_error *error);
    fp4_status (*multiply)(fp4_device *device, const fp4_library_product *product,
                           const fp4_library_choice *choice, fp4_error *error);
} fp4_gemm_library;

extern const fp4_gemm_library fp4_cublaslt_library, fp4_cutlass_library;

FP4_END_C
#endif

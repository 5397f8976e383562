/* cuBLASLt's block-scaled FP4 product, as a peer's library. */
#include "kernels/cuda/cublaslt.h"

#include <string.h>

#include "kernels/blackwell/libraries.h"
#include "kernels/cuda/context.h"

_Static_assert(FP4_LIBRARY_WORKSPACE_BYTES >= FP4_CUBLAS_WORKSPACE_BYTES, "the workspace suffices");
_Static_assert(sizeof(fp4_library_choice) == sizeof(cublasLtMatmulAlgo_t),
               "a choice holds an algorithm");

static fp4_cublaslt_product in_its_terms(const fp4_library_product *product) {
    return (fp4_cublaslt_product){.shape = {product->m, product->n, product->k, 1},
                                  .operand_type = CUDA_R_4F_E2M1,
                                  .out_type = product->out_type,
                                  .a = product->codes[0],
                                  .b = product->codes[1],
                                  .a_scales = product->scales[0],
                                  .b_scales = product->scales[1],
                                  .scale_mode = product->format == FP4_NVFP4
                                                    ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3
                                                    : CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0,
                                  .c = product->c,
                                  .workspace = product->workspace,
                                  .stream = product->stream};
}

static fp4_status choose(fp4_plan *plan, const fp4_library_product *product,
                         fp4_library_choice *choice, fp4_error *error) {
    FP4_TRY(fp4_cublaslt_open(plan->device, plan->note, sizeof plan->note, error));
    fp4_cublaslt_product asked = in_its_terms(product);
    /* Any address that the device knows will do. */
    asked.a_scales = asked.b_scales =
        (const void *)((fp4_cuda_context *)plan->device->context)->released;
    cublasLtMatmulAlgo_t algorithm;
    FP4_TRY(fp4_cublaslt_choose(plan->device, &asked, &algorithm, error));
    memcpy(choice, &algorithm, sizeof *choice);
    return FP4_OK;
}

static fp4_status multiply(fp4_device *device, const fp4_library_product *product,
                           const fp4_library_choice *choice, fp4_error *error) {
    fp4_cublaslt_product given = in_its_terms(product);
    cublasLtMatmulAlgo_t algorithm;
    memcpy(&algorithm, choice, sizeof algorithm);
    return fp4_cublaslt_multiply(device, &given, &algorithm, error);
}

const fp4_gemm_library fp4_cublaslt_library = {choose, multiply};

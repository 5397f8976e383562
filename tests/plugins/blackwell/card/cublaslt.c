/* The stand-in's cuBLASLt: the one block-scaled case of its manual, column-major D = A^T B. */
#include <cublasLt.h>
#include <stdlib.h>
#include <string.h>

#include "reference/layouts.h"
#include "reference/tensor_core.h"
#include "tests/plugins/blackwell/card/stand_in.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's are long */

typedef struct layout {
    cudaDataType type;
    int64_t rows, cols;
} layout;

typedef struct operation {
    int32_t transposes_a, modes[2];
    const uint8_t *scales[2];
} operation;

typedef struct product {
    operation how;
    layout layouts[3]; /* of A, B and D */
    const void *codes[2];
    void *d;
} product;

static cublasStatus_t require(int condition) {
    return condition ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    *handle = (cublasLtHandle_t)stand_in_model();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
    return require(handle != NULL);
}

size_t cublasLtGetVersion(void) {
    return CUBLAS_VERSION;
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return status ? "the stand-in refuses the call" : "success";
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t to, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t ld) {
    memcpy(to, &(layout){type, (int64_t)rows, (int64_t)cols}, sizeof(layout));
    return require(size == sizeof *to && ld == (int64_t)rows);
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t to, size_t size,
                                               cublasComputeType_t sums, cudaDataType_t scale) {
    memset(to, 0, size);
    return require(sums == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t to,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t size) {
    static const struct {
        cublasLtMatmulDescAttributes_t name;
        size_t offset, size;
    } fields[] = {{CUBLASLT_MATMUL_DESC_TRANSA, offsetof(operation, transposes_a), 4},
                  {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, offsetof(operation, modes[0]), 4},
                  {CUBLASLT_MATMUL_DESC_B_SCALE_MODE, offsetof(operation, modes[1]), 4},
                  {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, offsetof(operation, scales[0]), 8},
                  {CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, offsetof(operation, scales[1]), 8}};
    for (int i = 0; i < FP4_COUNT(fields); i++) {
        if (fields[i].name == name && fields[i].size == size) {
            memcpy((char *)to + fields[i].offset, value, size);
            return CUBLAS_STATUS_SUCCESS;
        }
    }
    return CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t to, size_t size) {
    return require(size == sizeof *to);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t to,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void *value, size_t size) {
    return require(to && value &&
                   size == (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? 8 : 4));
}

/* An algorithm serves only the output type that it was found for. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t how,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preferences, int wanted,
                                              cublasLtMatmulHeuristicResult_t found[], int *count) {
    const layout *left = (layout *)a, *right = (layout *)b, *result = (layout *)d;
    found->algo = (cublasLtMatmulAlgo_t){{1 + result->type}};
    *count = ((operation *)how)->transposes_a == CUBLAS_OP_T && left->type == CUDA_R_4F_E2M1 &&
             right->type == CUDA_R_4F_E2M1 && left->rows == right->rows &&
             result->rows == left->cols && result->cols == right->cols;
    return require(handle && c == d && preferences && wanted == 1);
}

static void multiply(void *state) {
    const product *p = state;
    fp4_matrix operands[2];
    uint8_t *scales[2];
    for (int i = 0; i < 2; i++) {
        fp4_format format =
            p->how.modes[i] == CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 ? FP4_NVFP4 : FP4_MXFP4;
        fp4_extent extent = {p->layouts[i].cols, p->layouts[i].rows / fp4_block_size(format), 1};
        scales[i] = malloc((size_t)(extent.rows * extent.cols));
        if (!scales[i] || fp4_layout_from(FP4_BLOCKED, extent, p->how.scales[i], scales[i], NULL))
            abort();
        operands[i] =
            (fp4_matrix){format, extent.rows, p->layouts[i].rows, p->codes[i], scales[i], {0}};
    }
    const layout *d = &p->layouts[2];
    fp4_dtype type = d->type == CUDA_R_32F ? FP4_F32 : d->type == CUDA_R_16F ? FP4_F16 : FP4_BF16;
    for (int64_t i = 0; i < d->rows * d->cols; i++)
        fp4_store(type, p->d, i,
                  fp4_blackwell_dot(&operands[0], i % d->rows, &operands[1], i / d->rows));
    free(scales[0]);
    free(scales[1]);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t how, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                              cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    product p = {*(operation *)how,
                 {*(layout *)a_layout, *(layout *)b_layout, *(layout *)d_layout},
                 {a, b},
                 d};
    if (!handle || !stream || *(const float *)alpha != 1 || *(const float *)beta != 0 || c != d ||
        c_layout != d_layout || algorithm->data[0] != 1 + p.layouts[2].type ||
        (uintptr_t)workspace % 256 || ((uintptr_t)a | (uintptr_t)b | (uintptr_t)d) % 32)
        return CUBLAS_STATUS_INVALID_VALUE;
    memset(workspace, 0x7F, workspace_bytes);
    stand_in_queue(multiply, &p, sizeof p);
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#include "kernels/cuda/cublaslt.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/context.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(Create) X(Destroy) X(GetVersion) X(GetStatusString) X(Matmul) X(MatmulAlgoGetHeuristic)      \
    X(MatmulDescInit_internal) X(MatmulDescSetAttribute) X(MatrixLayoutInit_internal)              \
    X(MatmulPreferenceInit_internal) X(MatmulPreferenceSetAttribute)
// clang-format on

struct fp4_cublaslt {
    cublasLtHandle_t handle;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name */
#define MEMBER(name) __typeof__(&cublasLt##name) name;
    FUNCTIONS(MEMBER)
};

#define LT_TRY(name, ...) FP4_TRY(status_of(lt, lt->name(__VA_ARGS__), error))

static fp4_status status_of(const fp4_cublaslt *lt, cublasStatus_t result, fp4_error *error) {
    if (result == CUBLAS_STATUS_SUCCESS)
        return FP4_OK;
    return fp4_fail(error, FP4_DEVICE_ERROR, "cuBLASLt: %s", lt->GetStatusString(result));
}

static fp4_status load(fp4_cublaslt *lt, fp4_error *error) {
    char path[64];
    (void)snprintf(path, sizeof path, "/usr/local/cuda/lib64/libcublasLt.so.%d", CUBLAS_VER_MAJOR);
    const char *file = strrchr(path, '/') + 1;
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    library = library ? library : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s is not on the library path", file);
#define FIND(name)                                                                                 \
    lt->name = (__typeof__(lt->name))dlsym(library, "cublasLt" #name);                             \
    if (!lt->name)                                                                                 \
        return fp4_fail(error, FP4_UNSUPPORTED, "%s has no cublasLt" #name, file);
    FUNCTIONS(FIND)
    LT_TRY(Create, &lt->handle);
    return FP4_OK;
}

void fp4_cublaslt_close(fp4_cublaslt *lt) {
    if (lt)
        (void)lt->Destroy(lt->handle);
    free(lt);
}

static fp4_status open_library(fp4_cuda_context *cuda, fp4_error *error) {
    fp4_cublaslt loaded = {0};
    FP4_TRY(load(&loaded, error));
    cuda->cublaslt = malloc(sizeof loaded);
    if (cuda->cublaslt) {
        *cuda->cublaslt = loaded;
        return FP4_OK;
    }
    (void)loaded.Destroy(loaded.handle);
    return fp4_fail(error, FP4_NO_MEMORY, "no memory for cuBLASLt");
}

fp4_status fp4_cublaslt_open(fp4_device *device, char *version, int size, fp4_error *error) {
    fp4_cuda_context *cuda = device->context;
    if (!cuda->cublaslt)
        FP4_TRY(open_library(cuda, error));
    size_t number = cuda->cublaslt->GetVersion();
    (void)snprintf(version, (size_t)size, "cuBLASLt %zu.%zu.%zu", number / 10000,
                   number / 100 % 100, number % 100);
    return FP4_OK;
}

typedef struct description {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t left, right, result;
} description;

#define SET(name, value)                                                                           \
    LT_TRY(MatmulDescSetAttribute, to, CUBLASLT_MATMUL_DESC_##name, &(value), sizeof(value))

static fp4_status describe_operation(const fp4_cublaslt *lt, const fp4_cublaslt_product *product,
                                     cublasLtMatmulDescOpaque_t *to, fp4_error *error) {
    int32_t transposed = CUBLAS_OP_T;
    uint32_t adds_bias = CUBLASLT_EPILOGUE_BIAS;
    LT_TRY(MatmulDescInit_internal, to, sizeof *to, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    SET(TRANSA, transposed);
    if (product->bias) {
        SET(EPILOGUE, adds_bias);
        SET(BIAS_POINTER, product->bias);
    }
#if CUBLAS_VERSION >= 120800
    if (product->a_scales) {
        SET(A_SCALE_MODE, product->scale_mode);
        SET(B_SCALE_MODE, product->scale_mode);
        SET(A_SCALE_POINTER, product->b_scales);
        SET(B_SCALE_POINTER, product->a_scales);
    }
#endif
    return FP4_OK;
}

/* cuBLASLt is column-major, so it is asked for the transpose, B A^T: its A is our B. */
static fp4_status describe(const fp4_cublaslt *lt, const fp4_cublaslt_product *product,
                           description *to, fp4_error *error) {
    uint64_t m = (uint64_t)product->shape.m, n = (uint64_t)product->shape.n,
             k = (uint64_t)product->shape.k;
    cudaDataType out = product->out_type == FP4_F32   ? CUDA_R_32F
                       : product->out_type == FP4_F16 ? CUDA_R_16F
                                                      : CUDA_R_16BF;
    LT_TRY(MatrixLayoutInit_internal, &to->left, sizeof to->left, product->operand_type, k, n,
           product->shape.k);
    LT_TRY(MatrixLayoutInit_internal, &to->right, sizeof to->right, product->operand_type, k, m,
           product->shape.k);
    LT_TRY(MatrixLayoutInit_internal, &to->result, sizeof to->result, out, n, m, product->shape.n);
    return describe_operation(lt, product, &to->operation, error);
}

/* By default it may add the parts of a split K in the output's 16 bits. */
static fp4_status state_preferences(const fp4_cublaslt *lt, cublasLtMatmulPreferenceOpaque_t *to,
                                    fp4_error *error) {
    uint64_t workspace = FP4_CUBLAS_WORKSPACE_BYTES;
    uint32_t alignment = 32, reduction = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    LT_TRY(MatmulPreferenceInit_internal, to, sizeof *to);
#define PREFER(name, value)                                                                        \
    LT_TRY(MatmulPreferenceSetAttribute, to, CUBLASLT_MATMUL_PREF_##name, &(value), sizeof(value))
    PREFER(MAX_WORKSPACE_BYTES, workspace);
    PREFER(REDUCTION_SCHEME_MASK, reduction);
    PREFER(MIN_ALIGNMENT_A_BYTES, alignment);
    PREFER(MIN_ALIGNMENT_B_BYTES, alignment);
    PREFER(MIN_ALIGNMENT_C_BYTES, alignment);
    PREFER(MIN_ALIGNMENT_D_BYTES, alignment);
    return FP4_OK;
}

fp4_status fp4_cublaslt_choose(fp4_device *device, const fp4_cublaslt_product *product,
                               cublasLtMatmulAlgo_t *algorithm, fp4_error *error) {
    const fp4_cublaslt *lt = ((fp4_cuda_context *)device->context)->cublaslt;
    description d;
    cublasLtMatmulPreferenceOpaque_t preferences;
    FP4_TRY(describe(lt, product, &d, error));
    FP4_TRY(state_preferences(lt, &preferences, error));
    cublasLtMatmulHeuristicResult_t best;
    int count = 0;
    cublasStatus_t result =
        lt->MatmulAlgoGetHeuristic(lt->handle, &d.operation, &d.left, &d.right, &d.result,
                                   &d.result, &preferences, 1, &best, &count);
    if (result != CUBLAS_STATUS_SUCCESS || count == 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "cuBLASLt has no kernel for this case");
    *algorithm = best.algo;
    return FP4_OK;
}

fp4_status fp4_cublaslt_multiply(fp4_device *device, const fp4_cublaslt_product *product,
                                 const cublasLtMatmulAlgo_t *algorithm, fp4_error *error) {
    static const float one = 1, zero = 0;
    const fp4_cublaslt *lt = ((fp4_cuda_context *)device->context)->cublaslt;
    description d;
    FP4_TRY(describe(lt, product, &d, error));
    LT_TRY(Matmul, lt->handle, &d.operation, &one, product->b, &d.left, product->a, &d.right, &zero,
           product->c, &d.result, product->c, &d.result, algorithm, product->workspace,
           FP4_CUBLAS_WORKSPACE_BYTES, product->stream);
    return FP4_OK;
}

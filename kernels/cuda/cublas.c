#include "kernels/cuda/cublas.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cuda/context.h"

#define TEXT_OF(x) #x
#define TEXT(x) TEXT_OF(x)
#define LIBRARY "libcublas.so." TEXT(CUBLAS_VER_MAJOR)

struct fp4_cublas {
    cublasHandle_t handle;
    __typeof__(&cublasCreate) create;
    __typeof__(&cublasDestroy) destroy;
    __typeof__(&cublasGetVersion) get_version;
    __typeof__(&cublasGetStatusString) describe;
    __typeof__(&cublasSetMathMode) set_math_mode;
    __typeof__(&cublasSetPointerMode) set_pointer_mode;
    __typeof__(&cublasSetStream) set_stream;
    __typeof__(&cublasSetWorkspace) set_workspace;
    __typeof__(&cublasGemmStridedBatchedEx) multiply;
};

#define CUBLAS_TRY(call)                                                                           \
    do {                                                                                           \
        cublasStatus_t result = (call);                                                            \
        if (result != CUBLAS_STATUS_SUCCESS)                                                       \
            return fp4_fail(error, FP4_DEVICE_ERROR, "cuBLAS: %s", cublas->describe(result));      \
    } while (0)

/* TEXT expands the name first, since the header renames some functions to their _v2. */
#define FIND(field, name)                                                                          \
    (cublas->field = (__typeof__(cublas->field))find(library, TEXT(name), &missing))

static void *find(void *library, const char *name, const char **missing) {
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

/* The library stays loaded: its handlers run at exit. */
static fp4_status load(fp4_cublas *cublas, fp4_error *error) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen("/usr/local/cuda/lib64/" LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fp4_fail(error, FP4_UNSUPPORTED, LIBRARY " is not on the library path");
    const char *missing = NULL;
    FIND(create, cublasCreate);
    FIND(destroy, cublasDestroy);
    FIND(get_version, cublasGetVersion);
    FIND(describe, cublasGetStatusString);
    FIND(set_math_mode, cublasSetMathMode);
    FIND(set_pointer_mode, cublasSetPointerMode);
    FIND(set_stream, cublasSetStream);
    FIND(set_workspace, cublasSetWorkspace);
    FIND(multiply, cublasGemmStridedBatchedEx);
    if (missing)
        return fp4_fail(error, FP4_UNSUPPORTED, LIBRARY " has no %s", missing);
    CUBLAS_TRY(cublas->create(&cublas->handle));
    /* By default it may add the parts of a split K in the output's 16 bits. */
    CUBLAS_TRY(
        cublas->set_math_mode(cublas->handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    return FP4_OK;
}

fp4_status fp4_cublas_open(fp4_device *device, char *version, int size, fp4_error *error) {
    fp4_cuda_context *cuda = device->context;
    if (!cuda->cublas) {
        fp4_cublas *loaded = calloc(1, sizeof *loaded);
        if (!loaded)
            return fp4_fail(error, FP4_NO_MEMORY, "no memory for cuBLAS");
        fp4_status status = load(loaded, error);
        if (status != FP4_OK) {
            fp4_cublas_close(loaded);
            return status;
        }
        cuda->cublas = loaded;
    }
    const fp4_cublas *cublas = cuda->cublas;
    int number = 0;
    CUBLAS_TRY(cublas->get_version(cublas->handle, &number));
    (void)snprintf(version, (size_t)size, "cuBLAS %d.%d.%d", number / 10000, number / 100 % 100,
                   number % 100);
    return FP4_OK;
}

void fp4_cublas_close(fp4_cublas *cublas) {
    if (cublas && cublas->handle)
        (void)cublas->destroy(cublas->handle);
    free(cublas);
}

static cudaDataType cuda_type(fp4_dtype type) {
    if (type == FP4_F32)
        return CUDA_R_32F;
    return type == FP4_BF16 ? CUDA_R_16BF : CUDA_R_16F;
}

/* cuBLAS is column-major, so it is asked for the transpose, B A^T. */
fp4_status fp4_cublas_multiply(fp4_device *device, const fp4_cublas_product *product,
                               fp4_error *error) {
    static const float one = 1;
    static const float zero = 0;
    const fp4_cublas *cublas = ((fp4_cuda_context *)device->context)->cublas;
    const float *factor = product->factor;
    fp4_shape s = product->shape;
    cudaDataType operands = cuda_type(product->operand_type);
    CUBLAS_TRY(cublas->set_stream(cublas->handle, product->stream));
    CUBLAS_TRY(
        cublas->set_workspace(cublas->handle, product->workspace, FP4_CUBLAS_WORKSPACE_BYTES));
    CUBLAS_TRY(cublas->set_pointer_mode(cublas->handle, factor ? CUBLAS_POINTER_MODE_DEVICE
                                                               : CUBLAS_POINTER_MODE_HOST));
    CUBLAS_TRY(cublas->multiply(cublas->handle, CUBLAS_OP_T, CUBLAS_OP_N, (int)s.n, (int)s.m,
                                (int)s.k, factor ? factor : &one, product->b, operands, (int)s.k,
                                s.n * s.k, product->a, operands, (int)s.k, s.m * s.k,
                                factor ? product->zero : &zero, product->c,
                                cuda_type(product->out_type), (int)s.n, s.m * s.n, (int)s.l,
                                CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    return FP4_OK;
}

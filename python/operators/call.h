/* One call of a PyTorch operator: its arguments, its device and stream, and the tensors it owns. */
#ifndef FP4_PYTHON_OPERATORS_CALL_H
#define FP4_PYTHON_OPERATORS_CALL_H

#include "kernels/runtime.h"
#include "python/operators/shim.h"

enum { FP4_VIEW_RANK = 8, FP4_CALL_ARGUMENTS = 18, FP4_CALL_RESULTS = 3, FP4_CALL_HANDLES = 64 };

typedef struct fp4_call {
    fp4_boxed arguments[FP4_CALL_ARGUMENTS]; /* an absent tensor's handle is NULL */
    void *results[FP4_CALL_RESULTS];
    int result_count;
    void *owned[FP4_CALL_HANDLES]; /* released at the end, which the stream's order makes safe */
    int owned_count;

    int32_t device_type, device_index; /* those of the first argument */
    void *guard;
    fp4_device *device;
    void *stream;
} fp4_call;

/* An operator. `kinds` has a letter for each argument of the schema: T a tensor, ? an optional one,
 * s a string, and v a plain value. */
typedef struct fp4_torch_operator {
    const char *name, *schema, *kinds;
    fp4_status (*body)(fp4_call *call, fp4_error *error);
    fp4_boxed_kernel kernel;
} fp4_torch_operator;

/* Takes the arguments off the stack, runs the body, and leaves its results there, or throws. */
void fp4_call_dispatch(const fp4_torch_operator *op, fp4_boxed *stack);

/* Defines fp4_torch_NAME over the function NAME. */
#define FP4_TORCH_OPERATOR(NAME, KINDS, SCHEMA)                                                    \
    static void NAME##_kernel(fp4_boxed *stack, uint64_t inputs, uint64_t outputs) {               \
        (void)inputs, (void)outputs;                                                               \
        fp4_call_dispatch(&fp4_torch_##NAME, stack);                                               \
    }                                                                                              \
    const fp4_torch_operator fp4_torch_##NAME = {#NAME, SCHEMA, KINDS, NAME, NAME##_kernel}

extern const fp4_torch_operator fp4_torch_mxfp4_mm, fp4_torch_nvfp4_gemm, fp4_torch_nvfp4_dual,
    fp4_torch_gpumode_nvfp4, fp4_torch_quantize, fp4_torch_convert_weights, fp4_torch_linear,
    fp4_torch_moe;

/* For a status of the shim. PyTorch has logged the cause. */
static inline fp4_status fp4_torch_status(int32_t result, const char *doing, fp4_error *error) {
    return result ? fp4_fail(error, FP4_DEVICE_ERROR, "PyTorch failed while %s", doing) : FP4_OK;
}

#endif

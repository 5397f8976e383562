#include "python/operators/call.h"

#include "python/operators/cache.h"

static const fp4_torch_operator *const operators[] = {
    &fp4_torch_mxfp4_mm,      &fp4_torch_nvfp4_gemm, &fp4_torch_nvfp4_dual,
    &fp4_torch_gpumode_nvfp4, &fp4_torch_quantize,   &fp4_torch_convert_weights,
    &fp4_torch_linear,        &fp4_torch_moe,
};

static void take_arguments(fp4_call *call, const char *kinds, const fp4_boxed *stack) {
    for (int i = 0; kinds[i]; i++) {
        call->arguments[i] = stack[i];
        if (kinds[i] == '?' && stack[i].optional) {
            call->arguments[i] = *stack[i].optional;
            fp4_shim_delete_optional(stack[i].optional);
        }
        if ((kinds[i] == 'T' || kinds[i] == '?') && call->arguments[i].handle)
            call->owned[call->owned_count++] = call->arguments[i].handle;
    }
}

static fp4_status enter_device(fp4_call *call, fp4_error *error) {
    const char *doing = "choosing the device";
    void *first = call->arguments[0].handle;
    FP4_TRY(fp4_torch_status(fp4_torch.get_device_type(first, &call->device_type) ||
                                 fp4_torch.get_device_index(first, &call->device_index),
                             doing, error));
    if (call->device_type == fp4_torch.cpu)
        return fp4_cached_device(-1, &call->device, error);
    if (!fp4_torch.get_current_cuda_stream)
        return fp4_fail(error, FP4_UNSUPPORTED, "PyTorch's GPU library was not found");
    FP4_TRY(
        fp4_torch_status(fp4_torch.create_cuda_guard(call->device_index, &call->guard) ||
                             fp4_torch.get_current_cuda_stream(call->device_index, &call->stream),
                         doing, error));
    return fp4_cached_device(call->device_index, &call->device, error);
}

static void release(fp4_call *call, const char *kinds) {
    for (int i = 0; kinds[i]; i++)
        if (kinds[i] == 's')
            fp4_torch.delete_string(call->arguments[i].handle);
    for (int i = 0; i < call->owned_count; i++)
        fp4_torch.delete_tensor_object(call->owned[i]);
    if (call->guard)
        fp4_torch.delete_cuda_guard(call->guard);
}

void fp4_call_dispatch(const fp4_torch_operator *op, fp4_boxed *stack) {
    fp4_call call = {0};
    fp4_error error;
    take_arguments(&call, op->kinds, stack);
    fp4_status status = enter_device(&call, &error);
    if (status == FP4_OK)
        status = op->body(&call, &error);
    for (int i = 0; i < call.result_count; i++) {
        if (status == FP4_OK)
            stack[i].handle = call.results[i];
        else
            fp4_torch.delete_tensor_object(call.results[i]);
    }
    release(&call, op->kinds);
    if (status != FP4_OK) { /* the exception passes through this frame, which owns nothing by now */
        fp4_fail(&error, status, "fp4lab::%s: %s%s", op->name,
                 status == FP4_NO_MEMORY ? "out of memory: " : "",
                 error.text); /* see _registry.py */
        fp4_torch.check(false, op->name, __FILE__, __LINE__, error.text);
    }
}

/* The rest is what the Python package calls. Past the last operator, these two give NULL. */
const char *fp4_torch_name(int index) {
    return index < FP4_COUNT(operators) ? operators[index]->name : NULL;
}

const char *fp4_torch_schema(int index) {
    return index < FP4_COUNT(operators) ? operators[index]->schema : NULL;
}

/* The registrations last as long as the process. */
fp4_status fp4_torch_register(fp4_error *error) {
    static const char *const keys[] = {"CPU", "CUDA"};
    const char *doing = "registering the operators";
    FP4_TRY(fp4_shim_load(error));
    for (int key = 0; key < FP4_COUNT(keys); key++) {
        void *library = NULL;
        FP4_TRY(fp4_torch_status(
            fp4_torch.library_init_impl("fp4lab", keys[key], __FILE__, __LINE__, &library), doing,
            error));
        for (int i = 0; i < FP4_COUNT(operators); i++)
            FP4_TRY(fp4_torch_status(
                fp4_torch.library_impl(library, operators[i]->name, operators[i]->kernel), doing,
                error));
    }
    return FP4_OK;
}

/* `index` is as in fp4_cached_device. */
fp4_status fp4_torch_reads_plain(int index, int *reads_plain, fp4_error *error) {
    fp4_device *device = NULL;
    FP4_TRY(fp4_cached_device(index, &device, error));
    *reads_plain = fp4_device_reads_plain(device);
    return FP4_OK;
}

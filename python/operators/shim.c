#include "python/operators/shim.h"

#include <dlfcn.h>
#include <string.h>

fp4_shim fp4_torch;

typedef struct symbol {
    const char *name;
    void *place;
} symbol;

#define AOTI(name)                                                                                 \
    { "aoti_torch_" #name, (void *)&fp4_torch.name }

static const symbol functions[] = {
    AOTI(library_init_impl),
    AOTI(library_impl),
    AOTI(check),
    AOTI(get_data_ptr),
    AOTI(get_dim),
    AOTI(get_sizes),
    AOTI(get_strides),
    AOTI(get_dtype),
    AOTI(get_device_type),
    AOTI(get_device_index),
    AOTI(empty_strided),
    AOTI(create_tensor_from_blob),
    AOTI(copy_),
    AOTI(delete_tensor_object),
    {"torch_string_c_str", (void *)&fp4_torch.string_c_str},
    {"torch_delete_string", (void *)&fp4_torch.delete_string},
    {"_ZdlPv", (void *)&fp4_torch.operator_delete},
};

static const symbol gpu_functions[] = {
    AOTI(create_cuda_guard),
    AOTI(delete_cuda_guard),
    AOTI(get_current_cuda_stream),
    AOTI(cuda_caching_allocator_raw_alloc),
    AOTI(cuda_caching_allocator_raw_delete),
};

/* Each is a function that gives the constant. */
static const symbol constants[] = {
    {"aoti_torch_device_type_cpu", &fp4_torch.cpu},
    {"aoti_torch_dtype_uint8", &fp4_torch.uint8},
    {"aoti_torch_dtype_int32", &fp4_torch.i32},
    {"aoti_torch_dtype_int64", &fp4_torch.i64},
    {"aoti_torch_dtype_bfloat16", &fp4_torch.bf16},
    {"aoti_torch_dtype_float16", &fp4_torch.f16},
    {"aoti_torch_dtype_float32", &fp4_torch.f32},
    {"aoti_torch_dtype_float8_e4m3fn", &fp4_torch.e4m3},
    {"torch_dtype_float8_e8m0fnu", &fp4_torch.e8m0},
    {"torch_dtype_float4_e2m1fn_x2", &fp4_torch.e2m1x2},
};

/* As the loader would bind it, so that a preloaded allocator's `delete` meets its own `new`. */
static fp4_status find(void *library, const char *name, void *place, fp4_error *error) {
    void *address = dlsym(RTLD_DEFAULT, name);
    if (!address)
        address = dlsym(library, name);
    if (!address)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "this PyTorch lacks %s; the operators need 2.11 or later", name);
    memcpy(place, (const void *)&address, sizeof address);
    return FP4_OK;
}

static void *loaded(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

fp4_status fp4_shim_load(fp4_error *error) {
    void *core = loaded("libtorch_cpu.so");
    if (!core)
        return fp4_fail(error, FP4_UNSUPPORTED, "PyTorch's libtorch_cpu.so is not loaded");
    for (int i = 0; i < FP4_COUNT(functions); i++)
        FP4_TRY(find(core, functions[i].name, functions[i].place, error));
    for (int i = 0; i < FP4_COUNT(constants); i++) {
        int32_t (*get)(void) = NULL;
        FP4_TRY(find(core, constants[i].name, (void *)&get, error));
        *(int32_t *)constants[i].place = get();
    }
    (void)find(core, "torch_delete_stable_ivalue", (void *)&fp4_torch.delete_stable_ivalue, NULL);
    void *rocm = loaded("libtorch_hip.so");
    void *gpu = rocm ? rocm : loaded("libtorch_cuda.so");
    fp4_torch.is_rocm = rocm != NULL;
    for (int i = 0; gpu && i < FP4_COUNT(gpu_functions); i++)
        FP4_TRY(find(gpu, gpu_functions[i].name, gpu_functions[i].place, error));
    return FP4_OK;
}

/* A PyTorch without a function for it made it with C++'s `new`. */
void fp4_shim_delete_optional(fp4_boxed *optional) {
    if (fp4_torch.delete_stable_ivalue)
        (void)fp4_torch.delete_stable_ivalue(optional);
    else
        fp4_torch.operator_delete(optional);
}

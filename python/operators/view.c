#include "python/operators/view.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/sizes.h"

int64_t fp4_sizes_last(const fp4_sizes *sizes) {
    return sizes->rank ? sizes->of[sizes->rank - 1] : 1;
}

int64_t fp4_sizes_rows(const fp4_sizes *sizes) {
    int64_t rows = 1;
    for (int i = 0; i < sizes->rank - 1; i++)
        rows *= sizes->of[i];
    return rows;
}

int64_t fp4_sizes_count(const fp4_sizes *sizes) {
    return fp4_sizes_rows(sizes) * fp4_sizes_last(sizes);
}

fp4_sizes fp4_sizes_with_last(fp4_sizes sizes, int64_t last) {
    sizes.rank = sizes.rank ? sizes.rank : 1;
    sizes.of[sizes.rank - 1] = last;
    return sizes;
}

static int is_one_byte(int32_t dtype) {
    return dtype == fp4_torch.uint8 || dtype == fp4_torch.e2m1x2 || dtype == fp4_torch.e4m3 ||
           dtype == fp4_torch.e8m0;
}

static const char *dtype_name(int32_t dtype) {
    return dtype == fp4_torch.e2m1x2 ? "float4_e2m1fn_x2 or uint8"
           : dtype == fp4_torch.e4m3 ? "float8_e4m3fn or uint8"
           : dtype == fp4_torch.e8m0 ? "float8_e8m0fnu or uint8"
           : dtype == fp4_torch.bf16 ? "bfloat16"
           : dtype == fp4_torch.f16  ? "float16"
                                     : "float32";
}

fp4_status fp4_view_argument(fp4_call *call, int index, const char *name, int32_t dtype,
                             fp4_view *view, fp4_error *error) {
    void *tensor = call->arguments[index].handle;
    int64_t rank = 0, *sizes = NULL, *strides = NULL;
    int32_t device_type = 0, device_index = 0;
    *view = (fp4_view){.name = name};
    if (!tensor)
        return fp4_fail(error, FP4_INVALID, "%s is missing", name);
    FP4_TRY(fp4_torch_status(
        fp4_torch.get_dim(tensor, &rank) || fp4_torch.get_sizes(tensor, &sizes) ||
            fp4_torch.get_strides(tensor, &strides) || fp4_torch.get_dtype(tensor, &view->dtype) ||
            fp4_torch.get_data_ptr(tensor, &view->data) ||
            fp4_torch.get_device_type(tensor, &device_type) ||
            fp4_torch.get_device_index(tensor, &device_index),
        "describing a tensor", error));
    if (device_type != call->device_type ||
        (device_type != fp4_torch.cpu && device_index != call->device_index))
        return fp4_fail(error, FP4_INVALID, "%s is on another device than the first argument",
                        name);
    if (dtype != FP4_ANY_DTYPE && view->dtype != dtype &&
        !(view->dtype == fp4_torch.uint8 && is_one_byte(dtype)))
        return fp4_fail(error, FP4_INVALID, "%s must be %s", name, dtype_name(dtype));
    if (rank > FP4_VIEW_RANK)
        return fp4_fail(error, FP4_INVALID, "%s has over %d dimensions", name, FP4_VIEW_RANK);
    view->sizes.rank = (int)rank;
    for (int i = 0; i < rank; i++) {
        view->sizes.of[i] = sizes[i];
        view->strides[i] = strides[i];
    }
    return FP4_OK;
}

typedef struct sizes_text {
    char text[FP4_VIEW_RANK * 22 + 3];
} sizes_text;

static sizes_text describe(const fp4_sizes *sizes) {
    sizes_text made = {"["};
    size_t used = 1;
    for (int i = 0; i < sizes->rank; i++)
        used += (size_t)snprintf(made.text + used, sizeof made.text - used, "%s%" PRId64,
                                 i ? ", " : "", sizes->of[i]);
    made.text[used] = ']';
    return made;
}

fp4_status fp4_view_refuse(const fp4_view *view, const char *wanted, fp4_error *error) {
    return fp4_fail(error, FP4_INVALID, "%s is %s, but must be %s", view->name,
                    describe(&view->sizes).text, wanted);
}

fp4_status fp4_view_expect(const fp4_view *view, const fp4_sizes *sizes, fp4_error *error) {
    int agrees = view->sizes.rank == sizes->rank;
    for (int i = 0; agrees && i < sizes->rank; i++)
        agrees = view->sizes.of[i] == sizes->of[i];
    return agrees ? FP4_OK : fp4_view_refuse(view, describe(sizes).text, error);
}

void fp4_view_permute(fp4_view *view, const int *order) {
    fp4_view before = *view;
    for (int i = 0; i < before.sizes.rank; i++) {
        view->sizes.of[i] = before.sizes.of[order[i]];
        view->strides[i] = before.strides[order[i]];
    }
}

int fp4_view_is_dense(const fp4_view *view, int alignment) {
    int is_dense = (uintptr_t)view->data % (uintptr_t)alignment == 0;
    int64_t stride = 1;
    for (int i = view->sizes.rank - 1; i >= 0; i--) {
        is_dense &= view->sizes.of[i] == 1 || view->strides[i] == stride;
        stride *= view->sizes.of[i];
    }
    return is_dense || stride == 0;
}

static fp4_status allocate(fp4_call *call, fp4_sizes sizes, int32_t dtype, void **tensor,
                           fp4_view *view, fp4_error *error) {
    *view = (fp4_view){.name = "a new tensor", .dtype = dtype, .sizes = sizes};
    int64_t stride = 1;
    for (int i = sizes.rank - 1; i >= 0; i--) {
        view->strides[i] = stride;
        stride *= fp4_max(sizes.of[i], 1);
    }
    if (fp4_torch.empty_strided(sizes.rank, sizes.of, view->strides, dtype, call->device_type,
                                call->device_index, tensor))
        return fp4_fail(error, FP4_NO_MEMORY, "no room for a tensor of %s", describe(&sizes).text);
    (void)fp4_torch.get_data_ptr(*tensor, &view->data); /* a new tensor has its storage */
    return FP4_OK;
}

fp4_status fp4_view_new_result(fp4_call *call, fp4_sizes sizes, int32_t dtype, fp4_view *view,
                               fp4_error *error) {
    FP4_TRY(allocate(call, sizes, dtype, &call->results[call->result_count], view, error));
    call->result_count++;
    return FP4_OK;
}

fp4_status fp4_view_new_scratch(fp4_call *call, fp4_sizes sizes, int32_t dtype, fp4_view *view,
                                fp4_error *error) {
    FP4_TRY(allocate(call, sizes, dtype, &call->owned[call->owned_count], view, error));
    call->owned_count++;
    return FP4_OK;
}

/* PyTorch does not copy every narrow dtype, so those go as bytes. */
static int32_t as_tensor(const fp4_call *call, const fp4_view *view, void **tensor) {
    return fp4_torch.create_tensor_from_blob(
        view->data, view->sizes.rank, view->sizes.of, view->strides, 0,
        is_one_byte(view->dtype) ? fp4_torch.uint8 : view->dtype, call->device_type,
        call->device_index, tensor);
}

fp4_status fp4_view_copy(fp4_call *call, const fp4_view *to, const fp4_view *from,
                         fp4_error *error) {
    void *tensors[2] = {NULL, NULL};
    int32_t result = as_tensor(call, to, &tensors[0]) || as_tensor(call, from, &tensors[1]) ||
                     fp4_torch.copy_(tensors[0], tensors[1], 0);
    for (int i = 0; i < 2; i++)
        if (tensors[i])
            fp4_torch.delete_tensor_object(tensors[i]);
    return fp4_torch_status(result, "copying a tensor", error);
}

fp4_status fp4_view_make_dense(fp4_call *call, fp4_view *view, int alignment, fp4_error *error) {
    if (fp4_view_is_dense(view, alignment))
        return FP4_OK;
    fp4_view strided = *view;
    FP4_TRY(fp4_view_new_scratch(call, strided.sizes, strided.dtype, view, error));
    view->name = strided.name;
    return fp4_view_copy(call, view, &strided, error);
}

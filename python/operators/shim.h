/* The part of PyTorch's stable C interface that the operators use. It is looked up at run time, so
 * one build serves every PyTorch from 2.11 on, and needs none of its headers. */
#ifndef FP4_PYTHON_OPERATORS_SHIM_H
#define FP4_PYTHON_OPERATORS_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/status.h"

/* An argument or a result: an integer, or a handle that its receiver owns. */
typedef union fp4_boxed {
    void *handle;
    union fp4_boxed *optional; /* NULL, or for fp4_shim_delete_optional */
    int32_t dtype;
    int64_t integer;
    double real;
    bool flag;
    uint64_t bits;
} fp4_boxed;

typedef void (*fp4_boxed_kernel)(fp4_boxed *stack, uint64_t inputs, uint64_t outputs);

/* A function that returns int32_t gives 0 for success. */
typedef struct fp4_shim {
    int32_t (*library_init_impl)(const char *space, const char *key, const char *file,
                                 uint32_t line, void **library);
    int32_t (*library_impl)(void *library, const char *name, fp4_boxed_kernel kernel);
    /* Throws a C++ exception unless `holds`. */
    void (*check)(bool holds, const char *function, const char *file, uint32_t line,
                  const char *message);

    int32_t (*get_data_ptr)(void *tensor, void **data);
    int32_t (*get_dim)(void *tensor, int64_t *rank);
    int32_t (*get_sizes)(void *tensor, int64_t **sizes);
    int32_t (*get_strides)(void *tensor, int64_t **strides);
    int32_t (*get_dtype)(void *tensor, int32_t *dtype);
    int32_t (*get_device_type)(void *tensor, int32_t *type);
    int32_t (*get_device_index)(void *tensor, int32_t *index);
    int32_t (*empty_strided)(int64_t rank, const int64_t *sizes, const int64_t *strides,
                             int32_t dtype, int32_t device_type, int32_t device_index,
                             void **tensor);
    int32_t (*create_tensor_from_blob)(void *data, int64_t rank, const int64_t *sizes,
                                       const int64_t *strides, int64_t offset, int32_t dtype,
                                       int32_t device_type, int32_t device_index, void **tensor);
    int32_t (*copy_)(void *to, void *from, int32_t non_blocking);
    int32_t (*delete_tensor_object)(void *tensor);

    int32_t (*string_c_str)(void *string, const char **text);
    int32_t (*delete_string)(void *string);
    int32_t (*delete_stable_ivalue)(fp4_boxed *optional); /* NULL before PyTorch 2.13 */
    void (*operator_delete)(void *memory);

    /* NULL in a PyTorch for the CPU alone. ROCm's keeps these names. */
    int32_t (*create_cuda_guard)(int32_t device_index, void **guard);
    int32_t (*delete_cuda_guard)(void *guard);
    int32_t (*get_current_cuda_stream)(int32_t device_index, void **stream);
    int32_t (*cuda_caching_allocator_raw_alloc)(uint64_t bytes, void **memory);
    int32_t (*cuda_caching_allocator_raw_delete)(void *memory);

    int is_rocm;
    int32_t cpu;                                                 /* a device type */
    int32_t uint8, bf16, f16, f32, e2m1x2, e4m3, e8m0, i32, i64; /* dtypes */
} fp4_shim;

/* Written once, before any operator is registered. */
extern fp4_shim fp4_torch;

/* From the libraries that PyTorch has already loaded. */
fp4_status fp4_shim_load(fp4_error *error);

void fp4_shim_delete_optional(fp4_boxed *optional);

#endif

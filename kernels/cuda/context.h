/* What the parts of the CUDA runtime share: a device's context, and CUDA's errors as ours. */
#ifndef FP4_KERNELS_CUDA_CONTEXT_H
#define FP4_KERNELS_CUDA_CONTEXT_H

#include <cuda_runtime_api.h>

#include "kernels/cuda/quantizer.h"

FP4_BEGIN_C

#define FP4_CUDA_KNOWN_KERNELS 509

typedef struct fp4_cuda_context {
    cudaEvent_t start, stop;
    volatile int *released; /* host memory that the device can read: ends a hold */
    void *flush;            /* twice the size of L2; allocated when first needed */
    struct fp4_cublas *cublas;
    struct fp4_cublaslt *cublaslt;
    void *encode_tensor_map; /* the driver's function, or NULL */
    /* Kernels that have their attribute set, by a hash of their address. Threads share them. */
    const void *large_kernels[FP4_CUDA_KNOWN_KERNELS], *yielding_kernels[FP4_CUDA_KNOWN_KERNELS];
} fp4_cuda_context;

/* `doing` completes "CUDA failed while ...". */
fp4_status fp4_cuda_status(cudaError_t result, const char *doing, fp4_error *error);

#define FP4_CUDA_TRY(call, doing) FP4_TRY(fp4_cuda_status(call, doing, error))

/* Refuses a described card that the target's kernels are not for, or sets its peak rate. */
typedef fp4_status (*fp4_cuda_welcome)(fp4_device *device, fp4_error *error);

/* device.c. Before opening, `device` is zero but for its runtime. */
fp4_status fp4_cuda_open(fp4_device *device, fp4_cuda_welcome welcome, fp4_error *error);
void fp4_cuda_close(fp4_device *device);
fp4_status fp4_cuda_launch(fp4_device *device, const fp4_launch *launch, fp4_error *error);
fp4_status fp4_cuda_allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error);
void fp4_cuda_release(fp4_device *device, void *memory);
fp4_status fp4_cuda_fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                         fp4_error *error);
fp4_status fp4_cuda_copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                         fp4_error *error);
fp4_status fp4_cuda_copy_and_wait(fp4_device *device, void *to, const void *from, int64_t bytes,
                                  fp4_error *error);
fp4_status fp4_cuda_finish(fp4_device *device, fp4_error *error);

/* fenced.c */
fp4_status fp4_cuda_allocate_fenced(fp4_device *device, int64_t bytes, void **memory,
                                    fp4_error *error);
void fp4_cuda_release_fenced(fp4_device *device, void *memory, int64_t bytes);

/* timing.c */
fp4_status fp4_cuda_record(fp4_device *device, fp4_work work, void *context, void **graph,
                           fp4_error *error);
fp4_status fp4_cuda_time_graph(fp4_device *device, void *graph, int repeats, double *microseconds,
                               fp4_error *error);
void fp4_cuda_discard(fp4_device *device, void *graph);
fp4_status fp4_cuda_time_cold(fp4_device *device, fp4_work work, void *context,
                              double *microseconds, fp4_error *error);

/* The context of work that only multiplies, and that sets `operations`. */
typedef struct fp4_cuda_burn {
    fp4_device *device;
    fp4_format format;
    double operations;
} fp4_cuda_burn;

fp4_status fp4_cuda_best_rate(fp4_cuda_burn *burn, fp4_work work, double *ops_per_s,
                              fp4_error *error);

/* probes.cu */
extern const char fp4_cuda_compiler[];
fp4_status fp4_cuda_hold(fp4_device *device, const volatile int *released, fp4_error *error);
fp4_status fp4_cuda_copy_late(fp4_device *device, void *const *to, const fp4_span *from, int count,
                              fp4_error *error);
fp4_status fp4_cuda_read(fp4_device *device, const fp4_span *from, int count, fp4_error *error);

/* The entries of a runtime's table that are the same on every NVIDIA card. */
#define FP4_CUDA_ENTRIES                                                                           \
    .allocate = fp4_cuda_allocate, .release = fp4_cuda_release,                                    \
    .allocate_fenced = fp4_cuda_allocate_fenced, .release_fenced = fp4_cuda_release_fenced,        \
    .fill = fp4_cuda_fill, .copy = fp4_cuda_copy, .upload = fp4_cuda_copy_and_wait,                \
    .download = fp4_cuda_copy_and_wait, .finish = fp4_cuda_finish, .record = fp4_cuda_record,      \
    .time_graph = fp4_cuda_time_graph, .discard = fp4_cuda_discard,                                \
    .time_cold = fp4_cuda_time_cold, .read = fp4_cuda_read, .quantize = fp4_cuda_quantize,         \
    .block_scales = fp4_cuda_block_scales

FP4_END_C
#endif

/* The part of ROCm 7's HIP runtime that the card needs, loaded at run time, and a card's context.
 */
#ifndef FP4_KERNELS_CDNA4_CARD_HIP_H
#define FP4_KERNELS_CDNA4_CARD_HIP_H

#include <pthread.h>
#include <stddef.h>

#include "kernels/cdna4/card/probes.h"

/* Values of HIP's enumerations and flags. */
enum {
    FP4_HIP_OUT_OF_MEMORY = 2,
    FP4_HIP_CLOCK_KHZ = 5,
    FP4_HIP_COMPUTE_UNITS = 63,
    FP4_HIP_LDS_BYTES = 74,
    FP4_HIP_NON_BLOCKING = 1,
    FP4_HIP_COPY_BY_ADDRESS = 4,
    FP4_HIP_CAPTURE_THIS_THREAD = 1,
    FP4_HIP_HOST_MAPPED_COHERENT = 0x40000002
};

/* Each returns a hipError_t, and every handle is a pointer. */
// clang-format off
#define FP4_HIP_FUNCTIONS(X)                                                                       \
    X(hipGetLastError, (void))                                                                     \
    X(hipGetDeviceCount, (int *count))                                                             \
    X(hipGetDevice, (int *device))                                                                 \
    X(hipRuntimeGetVersion, (int *version))                                                        \
    X(hipDeviceGetName, (char *name, int size, int device))                                        \
    X(hipDeviceGetAttribute, (int *value, int attribute, int device))                              \
    X(hipDeviceSynchronize, (void))                                                                \
    X(hipStreamCreateWithFlags, (void **stream, unsigned flags))                                   \
    X(hipStreamSynchronize, (void *stream))                                                        \
    X(hipStreamDestroy, (void *stream))                                                            \
    X(hipMalloc, (void **memory, size_t bytes))                                                    \
    X(hipFree, (void *memory))                                                                     \
    X(hipHostMalloc, (void **memory, size_t bytes, unsigned flags))                                \
    X(hipHostFree, (void *memory))                                                                 \
    X(hipMemsetAsync, (void *to, int byte, size_t bytes, void *stream))                            \
    X(hipMemcpyAsync, (void *to, const void *from, size_t bytes, int kind, void *stream))          \
    X(hipModuleLoadData, (void **module, const void *image))                                       \
    X(hipModuleUnload, (void *module))                                                             \
    X(hipModuleGetFunction, (void **function, void *module, const char *name))                     \
    X(hipModuleLaunchKernel, (void *function, unsigned x, unsigned y, unsigned z,                  \
                              unsigned block_x, unsigned block_y, unsigned block_z,                \
                              unsigned lds_bytes, void *stream, void **arguments, void **extra))   \
    X(hipEventCreate, (void **event))                                                              \
    X(hipEventRecord, (void *event, void *stream))                                                 \
    X(hipEventSynchronize, (void *event))                                                          \
    X(hipEventElapsedTime, (float *milliseconds, void *start, void *stop))                         \
    X(hipEventDestroy, (void *event))                                                              \
    X(hipStreamBeginCapture, (void *stream, int mode))                                             \
    X(hipStreamEndCapture, (void *stream, void **graph))                                           \
    X(hipGraphInstantiate, (void **runnable, void *graph, void **node, char *log, size_t size))    \
    X(hipGraphLaunch, (void *runnable, void *stream))                                              \
    X(hipGraphExecDestroy, (void *runnable))                                                       \
    X(hipGraphDestroy, (void *graph))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define FP4_HIP_MEMBER(name, parameters) int(*name) parameters;

enum { FP4_HIP_MAX_MODULES = 64 };

/* A card's `context`. */
typedef struct fp4_hip {
    FP4_HIP_FUNCTIONS(FP4_HIP_MEMBER)
    const char *(*hipGetErrorString)(int result);

    pthread_mutex_t lock; /* of the modules */
    int module_count;
    struct {
        const void *image;
        void *module;
    } modules[FP4_HIP_MAX_MODULES];
    void *start, *stop; /* events */
    void *flag;         /* a word of host memory that the card can read */
    void *flush;        /* twice the last cache; allocated when first needed */
} fp4_hip;

/* Fills in the functions. FP4_UNSUPPORTED without the library. */
fp4_status fp4_hip_load(fp4_hip *hip, fp4_error *error);

/* `doing` completes "HIP failed while ...". */
fp4_status fp4_hip_status(const fp4_hip *hip, int result, const char *doing, fp4_error *error);

/* For a function with `hip` and `error` in scope. */
#define FP4_HIP_TRY(call, doing) FP4_TRY(fp4_hip_status(hip, hip->call, doing, error))

/* timing.c */
fp4_status fp4_hip_record(fp4_device *device, fp4_work work, void *context, void **graph,
                          fp4_error *error);
fp4_status fp4_hip_time_graph(fp4_device *device, void *graph, int repeats, double *microseconds,
                              fp4_error *error);
void fp4_hip_discard(fp4_device *device, void *graph);
fp4_status fp4_hip_time_cold(fp4_device *device, fp4_work work, void *context, double *microseconds,
                             fp4_error *error);
fp4_status fp4_hip_read(fp4_device *device, const fp4_span *spans, int count, fp4_error *error);
fp4_status fp4_hip_measure_rate(fp4_device *device, fp4_format format, double *ops_per_s,
                                fp4_error *error);

#endif

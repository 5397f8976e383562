/* A target's runtime: the table through which variants and the harness reach a device. */
#ifndef FP4_KERNELS_RUNTIME_H
#define FP4_KERNELS_RUNTIME_H

#include "fp4lab/kernels/problem.h"
#include "fp4lab/kernels/quantizer.h"

FP4_BEGIN_C

typedef struct fp4_runtime fp4_runtime;

typedef struct fp4_device {
    const fp4_runtime *runtime;
    void *context; /* the runtime's own */
    void *stream;  /* where the runtime queues its work; a caller without a stream may use it */
    char name[96];
    char driver[48];      /* empty on the CPU */
    char compiler[48];    /* of this target's kernels */
    int architecture;     /* NVIDIA: the compute capability, such as 90 */
    int units;            /* multiprocessors, or CPU threads */
    int clock_mhz;        /* the highest, or 0 if unknown */
    int is_model;         /* a host model stands in for the card, so times mean nothing */
    int64_t cache_bytes;  /* of the last level */
    int64_t shared_bytes; /* the most that a block may have */
    /* Datasheet limits, which no true time beats; 0 if unknown. A multiply-add is 2 operations. */
    double peak_bytes_per_s, peak_ops_per_s;
} fp4_device;

/* One kernel launch. Sizes of 0 count as 1. */
typedef struct fp4_launch {
    const void *kernel; /* on the CPU, an fp4_cpu_kernel */
    void *parameters;   /* the kernel's one argument, a struct that it takes by value */
    int64_t grid[3];
    int cluster[3];
    int threads;
    int shared_bytes;
    int overlap;       /* it may start before the previous kernel ends, and waits for that itself */
    int yields_shared; /* it leaves the most shared memory free, for a successor to start beside it
                        */
    void *stream;
} fp4_launch;

/* On the CPU a launch calls this for each block in [0, grid[0]), on all threads, and returns when
 * they are done. `worker` is below device->units, for indexing scratch space. */
typedef void (*fp4_cpu_kernel)(const void *parameters, int64_t block, int worker);

/* Queues some work on device->stream. */
typedef fp4_status (*fp4_work)(void *context, fp4_error *error);

typedef struct fp4_span {
    const void *start; /* aligned to FP4_ALIGNMENT */
    int64_t bytes;
} fp4_span;

#define FP4_MAX_SPANS 8

struct fp4_runtime {
    const char *target; /* such as "hopper" */

    /* FP4_UNSUPPORTED, with the reason, if the machine has no such device. */
    fp4_status (*open)(fp4_device *device, fp4_error *error);
    void (*close)(fp4_device *device);

    /* What a variant calls. */
    fp4_status (*launch)(fp4_device *device, const fp4_launch *launch, fp4_error *error);

    /* Memory. `fill` and `copy` are queued; `upload` and `download` also wait for the stream. */
    fp4_status (*allocate)(fp4_device *device, int64_t bytes, void **memory, fp4_error *error);
    void (*release)(fp4_device *device, void *memory);
    fp4_status (*fill)(fp4_device *device, void *to, uint8_t byte, int64_t bytes, fp4_error *error);
    fp4_status (*copy)(fp4_device *device, void *to, const void *from, int64_t bytes,
                       fp4_error *error);
    fp4_status (*upload)(fp4_device *device, void *to, const void *host, int64_t bytes,
                         fp4_error *error);
    fp4_status (*download)(fp4_device *device, void *host, const void *from, int64_t bytes,
                           fp4_error *error);
    /* Waits for all work on the device, and reports any fault in it. */
    fp4_status (*finish)(fp4_device *device, fp4_error *error);

    /* Queues one kernel that lets its successor start, dawdles, and only then copies each span to
     * to[i]. NULL where kernels never overlap. */
    fp4_status (*copy_late)(fp4_device *device, void *const *to, const fp4_span *from, int count,
                            fp4_error *error);

    /* The `stream` protocol. `record` makes a graph of the work; the CPU keeps the function, so
     * `context` must outlive the graph. `time_graph` runs it `repeats` times back to back, with
     * no host latency counted, and gives the time of them all. */
    fp4_status (*record)(fp4_device *device, fp4_work work, void *context, void **graph,
                         fp4_error *error);
    fp4_status (*time_graph)(fp4_device *device, void *graph, int repeats, double *microseconds,
                             fp4_error *error);
    void (*discard)(fp4_device *device, void *graph);

    /* The `single` protocol: flushes the cache, then times the work once. */
    fp4_status (*time_cold)(fp4_device *device, fp4_work work, void *context, double *microseconds,
                            fp4_error *error);

    /* The floors. `read` queues one kernel that only reads the spans. `measure_rate` gives the
     * operations per second of the fastest instruction that multiplies this format exactly. */
    fp4_status (*read)(fp4_device *device, const fp4_span *spans, int count, fp4_error *error);
    fp4_status (*measure_rate)(fp4_device *device, fp4_format format, double *ops_per_s,
                               fp4_error *error);

    /* Optional, and queued like a launch. `quantize` is FP4_UNSUPPORTED for a recipe or layout that
     * it lacks. `block_scales` writes the blocked layout, padded with 0. */
    fp4_status (*quantize)(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error);
    fp4_status (*block_scales)(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                               void *stream, fp4_error *error);

    /* Optional. Memory whose last byte is followed by unmapped addresses, so that a kernel which
     * reads past it faults. `bytes` is a multiple of FP4_ALIGNMENT. FP4_UNSUPPORTED if this device
     * or its driver cannot do that. */
    fp4_status (*allocate_fenced)(fp4_device *device, int64_t bytes, void **memory,
                                  fp4_error *error);
    void (*release_fenced)(fp4_device *device, void *memory, int64_t bytes);
};

/* Each target's kernels/<target>/ defines `const fp4_runtime fp4_<target>_runtime`. */

FP4_END_C
#endif

/* Timing work on a HIP stream, and the floors. */
#include <math.h>
#include <stdlib.h>

#include "kernels/cdna4/card/hip.h"
#include "support/sizes.h"

static fp4_status probe(fp4_device *device, fp4_cdna4_kernel kernel, fp4_probe_call call,
                        fp4_error *error) {
    const fp4_hip *hip = device->context;
    call.flag = hip->flag;
    fp4_launch launch = {.kernel = &kernel,
                         .parameters = &call,
                         .grid = {call.blocks},
                         .threads = call.blocks ? FP4_PROBE_THREADS : FP4_WAVE_LANES,
                         .stream = device->stream};
    return device->runtime->launch(device, &launch, error);
}

/* Some work, as often as `repeats` says, and perhaps after a flush of the caches. */
typedef struct trial {
    fp4_work work;
    void *context;
    int repeats, is_cold;
} trial;

static fp4_status queue_trial(fp4_device *device, const trial *what, fp4_error *error) {
    const fp4_hip *hip = device->context;
    FP4_TRY(probe(device, fp4_cdna4_probes().hold, (fp4_probe_call){0}, error));
    if (what->is_cold)
        FP4_TRY(device->runtime->fill(device, hip->flush, 0, 2 * device->cache_bytes, error));
    FP4_HIP_TRY(hipEventRecord(hip->start, device->stream), "timing");
    for (int i = 0; i < what->repeats; i++)
        FP4_TRY(what->work(what->context, error));
    return fp4_hip_status(hip, hip->hipEventRecord(hip->stop, device->stream), "timing", error);
}

/* A kernel holds the stream while the trial is queued, so that the host's pace is not timed. */
static fp4_status time_trial(fp4_device *device, trial what, double *microseconds,
                             fp4_error *error) {
    const fp4_hip *hip = device->context;
    __atomic_store_n((uint32_t *)hip->flag, 0, __ATOMIC_SEQ_CST);
    fp4_status status = queue_trial(device, &what, error);
    __atomic_store_n((uint32_t *)hip->flag, 1, __ATOMIC_SEQ_CST);
    FP4_TRY(status);
    float milliseconds = 0;
    FP4_HIP_TRY(hipEventSynchronize(hip->stop), "running a kernel");
    FP4_HIP_TRY(hipEventElapsedTime(&milliseconds, hip->start, hip->stop), "timing");
    *microseconds = 1e3 * milliseconds;
    return FP4_OK;
}

typedef struct recording {
    const fp4_device *device;
    void *captured, *runnable;
} recording;

void fp4_hip_discard(fp4_device *device, void *graph) {
    const fp4_hip *hip = device->context;
    recording *recorded = graph;
    if (recorded && recorded->runnable)
        (void)hip->hipGraphExecDestroy(recorded->runnable);
    if (recorded && recorded->captured)
        (void)hip->hipGraphDestroy(recorded->captured);
    free(recorded);
}

static fp4_status capture(recording *into, fp4_work work, void *context, fp4_error *error) {
    const fp4_hip *hip = into->device->context;
    void *stream = into->device->stream;
    const char *doing = "recording a graph";
    FP4_HIP_TRY(hipStreamBeginCapture(stream, FP4_HIP_CAPTURE_THIS_THREAD), doing);
    fp4_status status = work(context, error);
    int ended = hip->hipStreamEndCapture(stream, &into->captured);
    /* Before ROCm 7.14 a stream never recovers from a spoiled capture. That is a device error,
     * whatever the work gave, so that the caller opens the device again. */
    if (fp4_hip_status(hip, ended, doing, status == FP4_OK ? error : NULL) != FP4_OK)
        return FP4_DEVICE_ERROR;
    FP4_TRY(status);
    FP4_HIP_TRY(hipGraphInstantiate(&into->runnable, into->captured, NULL, NULL, 0), doing);
    return FP4_OK;
}

fp4_status fp4_hip_record(fp4_device *device, fp4_work work, void *context, void **graph,
                          fp4_error *error) {
    recording *recorded = calloc(1, sizeof *recorded);
    if (!recorded)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for a graph");
    recorded->device = device;
    fp4_status status = capture(recorded, work, context, error);
    if (status == FP4_OK)
        *graph = recorded;
    else
        fp4_hip_discard(device, recorded);
    return status;
}

static fp4_status launch_graph(void *context, fp4_error *error) {
    const recording *recorded = context;
    const fp4_hip *hip = recorded->device->context;
    FP4_HIP_TRY(hipGraphLaunch(recorded->runnable, recorded->device->stream), "launching a graph");
    return FP4_OK;
}

fp4_status fp4_hip_time_graph(fp4_device *device, void *graph, int repeats, double *microseconds,
                              fp4_error *error) {
    return time_trial(device, (trial){launch_graph, graph, repeats, 0}, microseconds, error);
}

fp4_status fp4_hip_time_cold(fp4_device *device, fp4_work work, void *context, double *microseconds,
                             fp4_error *error) {
    fp4_hip *hip = device->context;
    if (!hip->flush)
        FP4_TRY(device->runtime->allocate(device, 2 * device->cache_bytes, &hip->flush, error));
    return time_trial(device, (trial){work, context, 1, 1}, microseconds, error);
}

fp4_status fp4_hip_read(fp4_device *device, const fp4_span *spans, int count, fp4_error *error) {
    fp4_probe_call call = {.count = (int)fp4_min(count, FP4_MAX_SPANS)};
    int64_t longest = 1;
    for (int i = 0; i < call.count; i++) {
        call.spans[i] = spans[i];
        longest = fp4_max(longest, spans[i].bytes);
    }
    call.blocks = (int)fp4_min(fp4_divide_up(longest, 16 * FP4_PROBE_THREADS), 8 * device->units);
    return probe(device, fp4_cdna4_probes().read, call, error);
}

typedef struct burning {
    fp4_device *device;
    fp4_cdna4_kernel kernel;
    fp4_probe_call call;
} burning;

static fp4_status burn(void *context, fp4_error *error) {
    const burning *job = context;
    return probe(job->device, job->kernel, job->call, error);
}

/* NVFP4 has no instruction, and its values need 16 bits. */
fp4_status fp4_hip_measure_rate(fp4_device *device, fp4_format format, double *ops_per_s,
                                fp4_error *error) {
    int is_native = format == FP4_MXFP4;
    fp4_probes probes = fp4_cdna4_probes();
    burning job = {device,
                   is_native ? probes.burn_fp4 : probes.burn_bf16,
                   {.count = 4096, .blocks = 4 * device->units}};
    double waves = (double)job.call.blocks * FP4_PROBE_THREADS / FP4_WAVE_LANES;
    double operations = waves * job.call.count * FP4_BURN_CHAINS * 2 * 256 * (is_native ? 128 : 32);
    *ops_per_s = 0;
    for (int i = 0; i < 8; i++) {
        double microseconds = 0;
        FP4_TRY(time_trial(device, (trial){burn, &job, 1, 0}, &microseconds, error));
        *ops_per_s = fmax(*ops_per_s, 1e6 * operations / microseconds);
    }
    return FP4_OK;
}

/* Timing work on a CUDA stream, with graphs and events. */
#include "kernels/cuda/context.h"

static fp4_status queue_between_events(fp4_device *device, fp4_work work, void *context,
                                       fp4_error *error) {
    fp4_cuda_context *cuda = device->context;
    FP4_CUDA_TRY(cudaEventRecord(cuda->start, device->stream), "timing");
    FP4_TRY(work(context, error));
    return fp4_cuda_status(cudaEventRecord(cuda->stop, device->stream), "timing", error);
}

/* The stream is held until everything is queued, so that the device never waits for the host. */
static fp4_status time_work(fp4_device *device, int cold, fp4_work work, void *context,
                            double *microseconds, fp4_error *error) {
    fp4_cuda_context *cuda = device->context;
    *cuda->released = 0;
    fp4_status status = fp4_cuda_hold(device, cuda->released, error);
    if (status == FP4_OK && cold)
        status = device->runtime->fill(device, cuda->flush, 0, 2 * device->cache_bytes, error);
    if (status == FP4_OK)
        status = queue_between_events(device, work, context, error);
    *cuda->released = 1;
    FP4_TRY(status);

    float milliseconds = 0;
    FP4_CUDA_TRY(cudaEventSynchronize(cuda->stop), "running a kernel");
    FP4_CUDA_TRY(cudaEventElapsedTime(&milliseconds, cuda->start, cuda->stop), "timing");
    *microseconds = 1e3 * milliseconds;
    return FP4_OK;
}

fp4_status fp4_cuda_record(fp4_device *device, fp4_work work, void *context, void **graph,
                           fp4_error *error) {
    const char *doing = "recording a graph";
    FP4_CUDA_TRY(cudaStreamBeginCapture(device->stream, cudaStreamCaptureModeThreadLocal), doing);
    fp4_status status = work(context, error);
    cudaGraph_t captured = NULL;
    cudaGraphExec_t runnable = NULL;
    cudaError_t result = cudaStreamEndCapture(device->stream, &captured);
    if (status == FP4_OK && result == cudaSuccess)
        result = cudaGraphInstantiate(&runnable, captured, 0);
    if (captured)
        (void)cudaGraphDestroy(captured);
    FP4_TRY(status);
    FP4_CUDA_TRY(result, doing);
    (void)cudaGraphUpload(runnable, device->stream); /* or else its first launch does that */
    *graph = runnable;
    return FP4_OK;
}

typedef struct graph_run {
    cudaGraphExec_t graph;
    cudaStream_t stream;
    int repeats;
} graph_run;

static fp4_status run_graph(void *context, fp4_error *error) {
    const graph_run *run = context;
    for (int i = 0; i < run->repeats; i++)
        FP4_CUDA_TRY(cudaGraphLaunch(run->graph, run->stream), "launching a graph");
    return FP4_OK;
}

fp4_status fp4_cuda_time_graph(fp4_device *device, void *graph, int repeats, double *microseconds,
                               fp4_error *error) {
    graph_run run = {graph, device->stream, repeats};
    return time_work(device, 0, run_graph, &run, microseconds, error);
}

void fp4_cuda_discard(fp4_device *device, void *graph) {
    (void)device;
    if (graph)
        (void)cudaGraphExecDestroy(graph);
}

fp4_status fp4_cuda_time_cold(fp4_device *device, fp4_work work, void *context,
                              double *microseconds, fp4_error *error) {
    fp4_cuda_context *cuda = device->context;
    if (!cuda->flush)
        FP4_TRY(device->runtime->allocate(device, 2 * device->cache_bytes, &cuda->flush, error));
    return time_work(device, 1, work, context, microseconds, error);
}

fp4_status fp4_cuda_best_rate(fp4_cuda_burn *burn, fp4_work work, double *ops_per_s,
                              fp4_error *error) {
    *ops_per_s = 0;
    for (int i = 0; i < 8; i++) {
        double microseconds = 0;
        FP4_TRY(time_work(burn->device, 0, work, burn, &microseconds, error));
        double rate = 1e6 * burn->operations / microseconds;
        if (rate > *ops_per_s)
            *ops_per_s = rate;
    }
    return FP4_OK;
}

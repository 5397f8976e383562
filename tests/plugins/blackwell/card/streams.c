/* The stand-in's one stream, with its clock, events and graphs. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "tests/plugins/blackwell/card/stand_in.h"

typedef struct node {
    _Alignas(128) char state[1024];
    void (*work)(void *state);
    struct node *next;
} node;

struct CUevent_st {
    double microseconds;
};

static node *captured, **capture_end;
static double now;

static void run(node *one) {
    one->work(one->state);
    now += 100;
}

void stand_in_queue(void (*work)(void *state), const void *state, size_t bytes) {
    node one = {.work = work};
    memcpy(one.state, state, bytes);
    if (!capture_end) {
        run(&one);
        return;
    }
    *capture_end = memcpy(aligned_alloc(_Alignof(node), sizeof one), &one, sizeof one);
    capture_end = &(*capture_end)->next;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    *pStream = (cudaStream_t)&now;
    return flags == cudaStreamNonBlocking ? cudaSuccess : cudaErrorInvalidValue;
}

static cudaError_t check(cudaStream_t stream) {
    return stream == (cudaStream_t)&now ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return check(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return capture_end ? cudaErrorStreamCaptureUnsupported : check(stream);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    *event = calloc(1, sizeof **event);
    return *event ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->microseconds = now;
    return check(stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return event ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    *ms = (float)((end->microseconds - start->microseconds) / 1000);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    (void)mode;
    captured = NULL;
    capture_end = &captured;
    return check(stream);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    capture_end = NULL;
    *pGraph = (cudaGraph_t)captured;
    return check(stream);
}

/* The runnable graph takes over the nodes. */
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    *pGraphExec = (cudaGraphExec_t)graph;
    return flags ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return graph ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return graphExec ? check(stream) : cudaErrorInvalidValue;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    for (node *one = (node *)graphExec; one; one = one->next)
        run(one);
    return check(stream);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    for (node *one = (node *)graphExec, *next = NULL; one; one = next) {
        next = one->next;
        free(one);
    }
    return cudaSuccess;
}

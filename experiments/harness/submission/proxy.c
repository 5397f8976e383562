/* The device through which a submission is timed. It has only what the timer calls. */
#include <stdlib.h>

#include "experiments/harness/submission/adapter.h"

/* Work whose calls are made in one manner. */
typedef struct wrapped_work {
    fp4_adapter *adapter;
    fp4_call_manner manner;
    fp4_work work;
    void *context;
    void *graph; /* once it is recorded */
} wrapped_work;

/* Where the results are not in the harness's outputs, a twin of the timed graph copies them there.
 * It runs after each sample. */
typedef struct graph_pair {
    wrapped_work timed, twin;
} graph_pair;

static fp4_status run_in_manner(void *context, fp4_error *error) {
    const wrapped_work *task = context;
    task->adapter->manner = task->manner;
    fp4_status status = task->work(task->context, error);
    task->adapter->manner = FP4_CALL_ALONE;
    return status;
}

static fp4_device on_stream(const fp4_adapter *adapter, void *stream) {
    fp4_device device = *adapter->device;
    device.stream = stream;
    return device;
}

static fp4_status finish(fp4_device *proxy, fp4_error *error) {
    const fp4_adapter *adapter = proxy->context;
    return adapter->device->runtime->finish(adapter->device, error);
}

static fp4_status record_in_manner(wrapped_work *task, fp4_error *error) {
    fp4_adapter *adapter = task->adapter;
    fp4_device device = on_stream(adapter, adapter->loaded.stream);
    FP4_TRY(finish(&adapter->proxy, error));
    if (!adapter->is_warm) /* libraries set themselves up for each stream */
        FP4_TRY(run_in_manner(task, error));
    adapter->is_warm = 1;
    FP4_TRY(finish(&adapter->proxy, error));
    fp4_status status = device.runtime->record(&device, run_in_manner, task, &task->graph, error);
    FP4_TRY(finish(&adapter->proxy, error));
    if (status == FP4_OK)
        return FP4_OK;
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "only `single` can time it: no graph holds a call that launches on the "
                    "default stream or waits for the device (%s)",
                    error->text);
}

static void discard(fp4_device *proxy, void *graph) {
    const fp4_adapter *adapter = proxy->context;
    graph_pair *pair = graph;
    if (pair->timed.graph)
        adapter->device->runtime->discard(adapter->device, pair->timed.graph);
    if (pair->twin.graph)
        adapter->device->runtime->discard(adapter->device, pair->twin.graph);
    free(pair);
}

static fp4_status record(fp4_device *proxy, fp4_work work, void *context, void **graph,
                         fp4_error *error) {
    fp4_adapter *adapter = proxy->context;
    graph_pair *pair = malloc(sizeof *pair);
    if (!pair)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
    *pair = (graph_pair){{adapter, FP4_CALL_RECORDED, work, context, NULL},
                         {adapter, FP4_CALL_DELIVERED, work, context, NULL}};
    fp4_status status = record_in_manner(&pair->timed, error);
    if (status == FP4_OK && adapter->last_call.is_elsewhere)
        status = record_in_manner(&pair->twin, error);
    if (status == FP4_OK)
        *graph = pair;
    else
        discard(proxy, pair);
    return status;
}

static fp4_status time_graph(fp4_device *proxy, void *graph, int repeats, double *microseconds,
                             fp4_error *error) {
    const fp4_adapter *adapter = proxy->context;
    const graph_pair *pair = graph;
    fp4_device device = on_stream(adapter, adapter->loaded.stream);
    double untimed = 0;
    FP4_TRY(finish(proxy, error)); /* the harness fills the outputs on its own stream */
    FP4_TRY(device.runtime->time_graph(&device, pair->timed.graph, repeats, microseconds, error));
    if (!pair->twin.graph)
        return FP4_OK;
    return device.runtime->time_graph(&device, pair->twin.graph, 1, &untimed, error);
}

static fp4_status time_cold(fp4_device *proxy, fp4_work work, void *context, double *microseconds,
                            fp4_error *error) {
    fp4_adapter *adapter = proxy->context;
    fp4_device device = on_stream(adapter, NULL);
    wrapped_work task = {adapter, FP4_CALL_COLD, work, context, NULL};
    FP4_TRY(finish(proxy, error));
    fp4_status status =
        device.runtime->time_cold(&device, run_in_manner, &task, microseconds, error);
    FP4_TRY(finish(proxy, error));
    FP4_TRY(status);
    return fp4_adapter_deliver(adapter, error);
}

void fp4_adapter_attach(fp4_adapter *adapter, fp4_device *device) {
    adapter->device = device;
    adapter->is_warm = 0;
    adapter->proxy_runtime = (fp4_runtime){.target = device->runtime->target,
                                           .finish = finish,
                                           .record = record,
                                           .time_graph = time_graph,
                                           .discard = discard,
                                           .time_cold = time_cold};
    adapter->proxy = *device;
    adapter->proxy.runtime = &adapter->proxy_runtime;
    adapter->proxy.context = adapter;
    adapter->proxy.stream = adapter->loaded.stream; /* for the harness's kernels in a graph */
}

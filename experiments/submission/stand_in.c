/* The device through which a submission is timed. It has only what the timer calls. */
#include <stdlib.h>

#include "experiments/submission/guest.h"

/* Work whose calls are made in one manner. */
typedef struct errand {
    fp4_guest *guest;
    fp4_call_manner manner;
    fp4_work work;
    void *context;
    void *graph; /* once it is recorded */
} errand;

/* Where the results are not in the harness's outputs, a twin of the timed graph copies them there.
 * It runs after each sample. */
typedef struct graph_pair {
    errand timed, twin;
} graph_pair;

static fp4_status run_errand(void *context, fp4_error *error) {
    const errand *task = context;
    task->guest->manner = task->manner;
    fp4_status status = task->work(task->context, error);
    task->guest->manner = FP4_CALL_ALONE;
    return status;
}

static fp4_device on_stream(const fp4_guest *guest, void *stream) {
    fp4_device device = *guest->device;
    device.stream = stream;
    return device;
}

static fp4_status finish(fp4_device *stand_in, fp4_error *error) {
    const fp4_guest *guest = stand_in->context;
    return guest->device->runtime->finish(guest->device, error);
}

static fp4_status record_errand(errand *task, fp4_error *error) {
    fp4_guest *guest = task->guest;
    fp4_device device = on_stream(guest, guest->loaded.stream);
    FP4_TRY(finish(&guest->stand_in, error));
    if (!guest->is_warm) /* libraries set themselves up for each stream */
        FP4_TRY(run_errand(task, error));
    guest->is_warm = 1;
    FP4_TRY(finish(&guest->stand_in, error));
    fp4_status status = device.runtime->record(&device, run_errand, task, &task->graph, error);
    FP4_TRY(finish(&guest->stand_in, error));
    if (status == FP4_OK)
        return FP4_OK;
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "only `single` can time it: no graph holds a call that launches on the "
                    "default stream or waits for the device (%s)",
                    error->text);
}

static void discard(fp4_device *stand_in, void *graph) {
    const fp4_guest *guest = stand_in->context;
    graph_pair *pair = graph;
    if (pair->timed.graph)
        guest->device->runtime->discard(guest->device, pair->timed.graph);
    if (pair->twin.graph)
        guest->device->runtime->discard(guest->device, pair->twin.graph);
    free(pair);
}

static fp4_status record(fp4_device *stand_in, fp4_work work, void *context, void **graph,
                         fp4_error *error) {
    fp4_guest *guest = stand_in->context;
    graph_pair *pair = malloc(sizeof *pair);
    if (!pair)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
    *pair = (graph_pair){{guest, FP4_CALL_RECORDED, work, context, NULL},
                         {guest, FP4_CALL_DELIVERED, work, context, NULL}};
    fp4_status status = record_errand(&pair->timed, error);
    if (status == FP4_OK && guest->is_elsewhere)
        status = record_errand(&pair->twin, error);
    if (status == FP4_OK)
        *graph = pair;
    else
        discard(stand_in, pair);
    return status;
}

static fp4_status time_graph(fp4_device *stand_in, void *graph, int repeats, double *microseconds,
                             fp4_error *error) {
    const fp4_guest *guest = stand_in->context;
    const graph_pair *pair = graph;
    fp4_device device = on_stream(guest, guest->loaded.stream);
    double untimed = 0;
    FP4_TRY(finish(stand_in, error)); /* the harness fills the outputs on its own stream */
    FP4_TRY(device.runtime->time_graph(&device, pair->timed.graph, repeats, microseconds, error));
    if (!pair->twin.graph)
        return FP4_OK;
    return device.runtime->time_graph(&device, pair->twin.graph, 1, &untimed, error);
}

static fp4_status time_cold(fp4_device *stand_in, fp4_work work, void *context,
                            double *microseconds, fp4_error *error) {
    fp4_guest *guest = stand_in->context;
    fp4_device device = on_stream(guest, NULL);
    errand task = {guest, FP4_CALL_COLD, work, context, NULL};
    FP4_TRY(finish(stand_in, error));
    fp4_status status = device.runtime->time_cold(&device, run_errand, &task, microseconds, error);
    FP4_TRY(finish(stand_in, error));
    FP4_TRY(status);
    return fp4_guest_deliver(guest, error);
}

void fp4_guest_stand_in(fp4_guest *guest, fp4_device *device) {
    guest->device = device;
    guest->is_warm = 0;
    guest->stand_in_runtime = (fp4_runtime){.target = device->runtime->target,
                                            .finish = finish,
                                            .record = record,
                                            .time_graph = time_graph,
                                            .discard = discard,
                                            .time_cold = time_cold};
    guest->stand_in = *device;
    guest->stand_in.runtime = &guest->stand_in_runtime;
    guest->stand_in.context = guest;
}

#include "experiments/harness/timing/timer.h"

#include <math.h>
#include <stddef.h>
#include <strings.h>

enum { FEWEST_SETS = 2, MOST_SETS = 512, MOST_CALLS = 1024 };

/* A server's last-level cache can be hundreds of megabytes, of which one process gets a slice. */
enum { HOST_ROTATION_BYTES = 64 << 20 };

/* A sample is long enough to hide the launch of its graph, and short enough to allow several. */
static const double SHORTEST_SAMPLE_US = 600, LONGEST_SAMPLE_US = 10000;

static const char *const names[FP4_PROTOCOL_COUNT] = {"stream", "single", "chained"};

const char *fp4_protocol_name(fp4_protocol protocol) {
    return names[protocol];
}

fp4_status fp4_protocol_find(const char *name, fp4_protocol *protocol, fp4_error *error) {
    for (*protocol = 0; *protocol < FP4_PROTOCOL_COUNT; ++*protocol)
        if (strcasecmp(name, names[*protocol]) == 0)
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "unknown protocol '%s': the protocols are %s, %s and %s",
                    name, names[0], names[1], names[2]);
}

int fp4_protocol_sets(fp4_protocol protocol, const fp4_device *device,
                      const fp4_instance *instance) {
    int64_t total = 2 * device->cache_bytes;
    if (fp4_is_host(device) && total > HOST_ROTATION_BYTES)
        total = HOST_ROTATION_BYTES;
    int64_t sets = total / fp4_instance_bytes(instance) + 1;
    if (protocol == FP4_SINGLE || sets < FEWEST_SETS)
        return FEWEST_SETS;
    return sets < MOST_SETS ? (int)sets : MOST_SETS;
}

double fp4_protocol_limit_us(fp4_protocol protocol, const fp4_device *device,
                             const fp4_instance *instance) {
    double bytes = (double)fp4_instance_bytes(instance), seconds = 0;
    if (protocol != FP4_SINGLE) /* at best the cache keeps this much of every set */
        bytes -= (double)device->cache_bytes / fp4_protocol_sets(protocol, device, instance);
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(instance); buffer->name; buffer++)
        if (protocol == FP4_CHAINED &&
            buffer->role == FP4_ACTIVATION) /* it has just been written */
            bytes -= (double)fp4_floor_bytes(buffer, instance);
    if (device->peak_bytes_per_s > 0)
        seconds = fmax(seconds, bytes / device->peak_bytes_per_s);
    if (device->peak_ops_per_s > 0)
        seconds = fmax(seconds, (double)fp4_instance_operations(instance) / device->peak_ops_per_s);
    return 1e6 * seconds;
}

static fp4_status read_operands(const fp4_buffer_sets *sets, int set, fp4_error *error) {
    fp4_span spans[FP4_MAX_SPANS];
    int count = 0;
    const fp4_instance *instance = &sets->cases->inputs.instance;
    const fp4_buffer_spec *table = fp4_buffers_of(instance);
    for (int i = 0; table[i].name && count < FP4_MAX_SPANS; i++) {
        int64_t bytes = fp4_floor_bytes(&table[i], instance);
        if (bytes > 0)
            spans[count++] = (fp4_span){fp4_buffer_at(&sets->parts[i], set), bytes};
    }
    return sets->arena->device->runtime->read(sets->arena->device, spans, count, error);
}

/* A plan may name a proxy for the sets' device, as a submission's does. */
static fp4_device *device_of(const fp4_timer *timer) {
    return timer->scratch ? timer->scratch->plan->device : timer->sets->arena->device;
}

static fp4_status queue_calls(void *context, fp4_error *error) {
    const fp4_timer *timer = context;
    for (int i = 0; i < timer->calls; i++) {
        int set = (timer->first + i) % timer->sets->count;
        if (timer->protocol == FP4_CHAINED)
            FP4_TRY(fp4_buffer_sets_write(timer->sets, set, device_of(timer)->stream, error));
        if (!timer->only_writes)
            FP4_TRY(timer->scratch ? fp4_scratch_launch(timer->scratch, set, error)
                                   : read_operands(timer->sets, set, error));
    }
    return FP4_OK;
}

/* A kernel that launches on a stream of its own escapes the recording, and runs at once. That work
 * is drained here, or it would land in the outputs of the next kernel and be held against it. */
static fp4_status record_calls(fp4_timer *timer, void **graph, fp4_error *error) {
    fp4_device *device = device_of(timer);
    FP4_TRY(device->runtime->record(device, queue_calls, timer, graph, error));
    fp4_status status = device->runtime->finish(device, error);
    if (status != FP4_OK) {
        device->runtime->discard(device, *graph);
        *graph = NULL;
    }
    return status;
}

/* Gives the time of the last of `runs`. */
static fp4_status time_new_graph(fp4_timer *timer, int runs, double *microseconds,
                                 fp4_error *error) {
    fp4_device *device = device_of(timer);
    void *graph = NULL;
    FP4_TRY(record_calls(timer, &graph, error));
    fp4_status status = FP4_OK;
    for (int i = 0; i < runs && status == FP4_OK; i++)
        status = device->runtime->time_graph(device, graph, 1, microseconds, error);
    device->runtime->discard(device, graph);
    return status;
}

fp4_status fp4_timer_run(fp4_timer *timer, int *next_set, double *microseconds, fp4_error *error) {
    fp4_device *device = device_of(timer);
    timer->first = timer->graph ? 0 : *next_set;
    *next_set = (timer->first + timer->calls) % timer->sets->count;
    if (timer->protocol == FP4_SINGLE) {
        FP4_TRY(device->runtime->time_cold(device, queue_calls, timer, microseconds, error));
        return device->runtime->finish(device,
                                       error); /* drains other streams, as record_calls does */
    }
    FP4_TRY(timer->graph ? device->runtime->time_graph(device, timer->graph, 1, microseconds, error)
                         : time_new_graph(timer, 1, microseconds, error));
    *microseconds /= timer->calls;
    return FP4_OK;
}

/* The time of a call among others. A graph of one call mostly times its own launch, so a short
 * call is timed again in a longer graph, whose first run also pays for its upload. */
static fp4_status estimate_call(fp4_timer *timer, double *microseconds, fp4_error *error) {
    FP4_TRY(time_new_graph(timer, 1, microseconds, error));
    if (*microseconds > SHORTEST_SAMPLE_US)
        return FP4_OK;
    timer->calls = 8;
    FP4_TRY(time_new_graph(timer, 2, microseconds, error));
    *microseconds = fmax(*microseconds / timer->calls, SHORTEST_SAMPLE_US / MOST_CALLS);
    return FP4_OK;
}

static fp4_status start(fp4_timer *timer, fp4_error *error) {
    double call_us = 0;
    const fp4_buffer_sets *sets = timer->sets;
    fp4_device *device = device_of(timer);
    if (!timer->scratch) /* a variant has been called before; a first call also loads its code */
        FP4_TRY(queue_calls(timer, error));
    if (timer->protocol == FP4_SINGLE)
        return FP4_OK;
    FP4_TRY(estimate_call(timer, &call_us, error));
    if (call_us * sets->count > LONGEST_SAMPLE_US) {
        timer->calls = (int)ceil(LONGEST_SAMPLE_US / call_us);
        return FP4_OK;
    }
    timer->calls = sets->count * (int)ceil(SHORTEST_SAMPLE_US / (call_us * sets->count));
    FP4_TRY(record_calls(timer, &timer->graph, error));
    return device->runtime->time_graph(device, timer->graph, 1, &call_us, error);
}

fp4_status fp4_timer_start(fp4_timer *timer, fp4_protocol protocol, const fp4_buffer_sets *sets,
                           const fp4_scratch *scratch, fp4_error *error) {
    *timer = (fp4_timer){.protocol = protocol, .sets = sets, .scratch = scratch, .calls = 1};
    return start(timer, error);
}

fp4_status fp4_timer_start_writer(fp4_timer *timer, const fp4_buffer_sets *sets, fp4_error *error) {
    *timer = (fp4_timer){.protocol = FP4_CHAINED, .sets = sets, .only_writes = 1, .calls = 1};
    return start(timer, error);
}

void fp4_timer_stop(fp4_timer *timer) {
    if (timer->graph)
        device_of(timer)->runtime->discard(device_of(timer), timer->graph);
    timer->graph = NULL;
}

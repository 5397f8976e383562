#include "experiments/studies/quantizers/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "experiments/harness/timing/samples.h"
#include "experiments/results/stamp.h"
#include "support/sizes.h"

enum { MOST_CALLS = 512, FEWEST_SETS = 2, MOST_SETS = 512, HOST_ROTATION_BYTES = 64 << 20 };
static const double SHORTEST_SAMPLE_US = 600, SECONDS_FOR_A_ROW = 0.02;

int fp4_trial_sets(const fp4_device *device, int64_t bytes) {
    int64_t total = 2 * device->cache_bytes;
    total = fp4_is_host(device) ? fp4_min(total, HOST_ROTATION_BYTES) : total;
    return (int)fp4_min(fp4_max(total / bytes + 1, FEWEST_SETS), MOST_SETS);
}

void fp4_trial_free(fp4_trial *trial) {
    fp4_buffers *buffers[] = {&trial->values, &trial->copies,       &trial->data,
                              &trial->scales, &trial->tensor_scale, &trial->view};
    for (int i = 0; i < FP4_COUNT(buffers); i++)
        fp4_buffers_free(buffers[i]);
    fp4_pool_free(&trial->pool);
    fp4_arena_free(&trial->arena);
}

fp4_quantizer_machine fp4_trial_machine(const fp4_device *device) {
    fp4_quantizer_machine machine;
    (void)snprintf(machine.device, sizeof machine.device, "%s", device->name);
    (void)snprintf(machine.driver, sizeof machine.driver, "%s", device->driver);
    (void)snprintf(machine.compiler, sizeof machine.compiler, "%s", device->compiler);
    (void)snprintf(machine.commit, sizeof machine.commit, "%s", fp4_build_commit());
    return machine;
}

fp4_quantizer_row *fp4_trial_row(fp4_trial *trial, const char *operation, const char *tensor_scale,
                                 const char *layout) {
    fp4_quantizer_row fresh = {.shape = FP4_EDGE_SHAPES};
    (void)snprintf(fresh.operation, sizeof fresh.operation, "%s", operation);
    (void)snprintf(fresh.tensor_scale, sizeof fresh.tensor_scale, "%s", tensor_scale);
    (void)snprintf(fresh.layout, sizeof fresh.layout, "%s", layout);
    if (trial->is_timed)
        (void)snprintf(fresh.shape, sizeof fresh.shape, "%" PRId64 "x%" PRId64, trial->rows,
                       trial->cols);
    fp4_quantizer_results *results = trial->results;
    fp4_quantizer_row *row = results->rows;
    for (; row < results->rows + results->count; row++)
        if (strcmp(row->operation, operation) == 0 && strcmp(row->layout, layout) == 0 &&
            strcmp(row->tensor_scale, tensor_scale) == 0 && strcmp(row->shape, fresh.shape) == 0)
            return row;
    results->rows[results->count++] = fresh;
    return row;
}

fp4_status fp4_trial_count(fp4_quantizer_row *row, fp4_status status, fp4_error *error) {
    row->cases++;
    if (status == FP4_OK)
        return FP4_OK;
    row->median_us = row->noise = row->copy_gb_per_s = 0; /* a wrong kernel has no time */
    if (row->failures++ == 0)
        (void)snprintf(row->note, sizeof row->note, "%s", error->text);
    return status == FP4_INVALID ? FP4_OK : status;
}

fp4_status fp4_trial_prepare(fp4_trial *trial, fp4_buffers *buffers, const char *name,
                             int64_t bytes, fp4_error *error) {
    FP4_TRY(fp4_buffers_fit(buffers, &trial->arena, name, trial->sets, bytes, error));
    return fp4_buffers_fill(buffers, trial->sets, trial->poison, error);
}

fp4_status fp4_trial_upload(fp4_trial *trial, fp4_buffers *buffers, const char *name,
                            const void *host, int64_t bytes, fp4_error *error) {
    fp4_device *device = trial->arena.device;
    FP4_TRY(fp4_trial_prepare(trial, buffers, name, bytes, error));
    FP4_TRY(device->runtime->upload(device, fp4_buffer_at(buffers, 0), host, bytes, error));
    for (int set = 1; set < trial->sets; set++)
        FP4_TRY(device->runtime->copy(device, fp4_buffer_at(buffers, set),
                                      fp4_buffer_at(buffers, 0), bytes, error));
    return FP4_OK;
}

fp4_status fp4_trial_fetch(fp4_trial *trial, const fp4_buffers *buffers, const uint8_t **host,
                           fp4_error *error) {
    FP4_TRY(fp4_buffers_fetch(buffers, trial->sets, trial->poison, host, error));
    *host += (trial->sets - 1) * buffers->stride;
    return FP4_OK;
}

typedef struct timer {
    fp4_trial *trial;
    fp4_trial_call call;
    const void *context;
    int calls;
    void *graph;
    fp4_samples samples;
} timer;

static fp4_status queue_calls(void *context, fp4_error *error) {
    const timer *own = context;
    for (int i = 0; i < own->calls; i++)
        FP4_TRY(own->call(own->trial, own->context, i % own->trial->sets, error));
    return FP4_OK;
}

static void stop(timer *own) {
    fp4_device *device = own->trial->arena.device;
    if (own->graph)
        device->runtime->discard(device, own->graph);
    own->graph = NULL;
}

static fp4_status record_and_warm(timer *own, int calls, double *microseconds, fp4_error *error) {
    fp4_device *device = own->trial->arena.device;
    stop(own);
    own->calls = calls;
    FP4_TRY(device->runtime->record(device, queue_calls, own, &own->graph, error));
    for (int run = 0; run < 2; run++)
        FP4_TRY(device->runtime->time_graph(device, own->graph, 1, microseconds, error));
    return FP4_OK;
}

/* A sample is whole rounds of the sets, and long enough to hide the launch of its graph. */
static fp4_status start(timer *own, fp4_error *error) {
    fp4_device *device = own->trial->arena.device;
    int sets = own->trial->sets;
    double round_us = 0;
    FP4_TRY(own->call(own->trial, own->context, 0, error)); /* a first call also loads its code */
    FP4_TRY(device->runtime->finish(device, error));
    FP4_TRY(record_and_warm(own, sets, &round_us, error));
    int rounds = (int)ceil(fmin(SHORTEST_SAMPLE_US / round_us, (double)MOST_CALLS / sets));
    return rounds > 1 ? record_and_warm(own, rounds * sets, &round_us, error) : FP4_OK;
}

static fp4_status sample(timer *own, fp4_error *error) {
    fp4_device *device = own->trial->arena.device;
    double began = fp4_seconds(), microseconds = 0;
    FP4_TRY(device->runtime->time_graph(device, own->graph, 1, &microseconds, error));
    fp4_samples_add(&own->samples, microseconds / own->calls, fp4_seconds() - began);
    return FP4_OK;
}

static fp4_status sample_in_turn(timer *kernel, timer *copy, fp4_error *error) {
    FP4_TRY(start(copy, error));
    FP4_TRY(start(kernel, error));
    while (!fp4_samples_suffice(&kernel->samples, SECONDS_FOR_A_ROW)) {
        FP4_TRY(sample(copy, error));
        FP4_TRY(sample(kernel, error));
    }
    return FP4_OK;
}

static fp4_status copy_values(fp4_trial *trial, const void *context, int set, fp4_error *error) {
    (void)context;
    fp4_device *device = trial->arena.device;
    return device->runtime->copy(device, fp4_buffer_at(&trial->copies, set),
                                 fp4_buffer_at(&trial->values, set), trial->values.bytes, error);
}

fp4_status fp4_trial_time(fp4_trial *trial, fp4_trial_call call, const void *context,
                          fp4_quantizer_row *row, fp4_error *error) {
    FP4_TRY(fp4_buffers_fit(&trial->copies, &trial->arena, "the copies", trial->sets,
                            trial->values.bytes, error));
    timer kernel = {.trial = trial, .call = call, .context = context};
    timer copy = {.trial = trial, .call = copy_values};
    trial->is_sampling = 1;
    fp4_status status = sample_in_turn(&kernel, &copy, error);
    trial->is_sampling = 0;
    stop(&kernel);
    stop(&copy);
    FP4_TRY(status);
    row->median_us = fp4_samples_median(&kernel.samples);
    row->noise = fp4_samples_noise(&kernel.samples);
    row->copy_gb_per_s = 2e-3 * (double)trial->values.bytes / fp4_samples_median(&copy.samples);
    return FP4_OK;
}

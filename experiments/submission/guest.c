#include "experiments/submission/guest.h"

#include <stdio.h>
#include <stdlib.h>

#include "reference/quantize.h"

static fp4_guest *guest_of(const fp4_plan *plan) {
    return plan->device->context;
}

static fp4_status finish(const fp4_guest *guest, fp4_error *error) {
    return guest->device->runtime->finish(guest->device, error);
}

/* A device fault reaches the host as an exception like any other, so the device is asked. */
static fp4_status heed(fp4_guest *guest, fp4_status status, fp4_error *error) {
    if (status == FP4_UNSUPPORTED)
        guest->obstacle = *error;
    if (status != FP4_OK && guest->manner == FP4_CALL_ALONE && finish(guest, NULL) != FP4_OK)
        return FP4_DEVICE_ERROR;
    return status;
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    fp4_guest *guest = (fp4_guest *)plan->variant;
    fp4_guest_stand_in(guest, plan->device);
    plan->device = &guest->stand_in;
    if (plan->task.problem == FP4_MXFP4_MM)
        plan->prepared_bytes = 2 * plan->task.shape.n * plan->task.shape.k;
    if (guest->loaded.prepares)
        (void)snprintf(plan->note, sizeof plan->note, "its weights are prepared, untimed");
    return heed(guest, guest->host->begin(error), error);
}

/* `host` has room for B in bf16, then for its codes and scales. */
static fp4_status expand_through(uint8_t *host, fp4_device *device, fp4_shape shape,
                                 const fp4_args *args, fp4_error *error) {
    int64_t elements = shape.n * shape.k;
    uint8_t *data = host + 2 * elements, *scales = data + elements / 2;
    FP4_TRY(device->runtime->download(device, data, args->b->data, elements / 2, error));
    FP4_TRY(device->runtime->download(device, scales, args->b->scales, elements / 32, error));
    fp4_matrix b = {FP4_MXFP4, shape.n, shape.k, data, scales, {FP4_UNSCALED, 0}};
    FP4_TRY(fp4_dequantize(&b, FP4_BF16, host, 0, error));
    return device->runtime->upload(device, args->prepared, host, 2 * elements, error);
}

/* The tuple has B in bf16 too. B dequantized serves, since quantizing it gives the same values. */
static fp4_status expand_weights(fp4_device *device, fp4_shape shape, const fp4_args *args,
                                 fp4_error *error) {
    uint8_t *host = malloc((size_t)(3 * shape.n * shape.k));
    if (!host)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
    fp4_status status = expand_through(host, device, shape, args, error);
    free(host);
    return status;
}

static fp4_status prepare(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_guest *guest = guest_of(plan);
    if (plan->task.problem == FP4_MXFP4_MM)
        FP4_TRY(expand_weights(guest->device, plan->task.shape, args, error));
    if (!guest->loaded.prepares)
        return FP4_OK;
    fp4_tuple tuple = fp4_tuple_of(&plan->task, args);
    FP4_TRY(finish(guest, error));
    FP4_TRY(heed(guest, guest->host->prepare(&tuple, error), error));
    return finish(guest, error);
}

fp4_status fp4_guest_deliver(fp4_guest *guest, fp4_error *error) {
    FP4_TRY(finish(guest, error));
    if (!guest->is_elsewhere)
        return FP4_OK;
    FP4_TRY(heed(guest, guest->host->deliver(NULL, error), error));
    return finish(guest, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_guest *guest = guest_of(plan);
    fp4_call_manner manner = guest->manner;
    fp4_tuple tuple = fp4_tuple_of(&plan->task, args);
    void *stream = manner >= FP4_CALL_RECORDED ? guest->loaded.stream : NULL;
    if (manner == FP4_CALL_ALONE)
        FP4_TRY(finish(guest, error));
    FP4_TRY(heed(guest, guest->host->call(&tuple, stream, &guest->is_elsewhere, error), error));
    if (manner == FP4_CALL_ALONE)
        return fp4_guest_deliver(guest, error);
    if (manner == FP4_CALL_DELIVERED && guest->is_elsewhere)
        return heed(guest, guest->host->deliver(stream, error), error);
    return FP4_OK;
}

void fp4_guest_init(fp4_guest *guest, const char *name, const fp4_host *host,
                    const fp4_loaded *loaded) {
    guest->host = host;
    guest->loaded = *loaded;
    guest->variant = (fp4_variant){.version = FP4_VARIANT_VERSION,
                                   .name = name,
                                   .idea = guest->loaded.idea,
                                   .plan = plan,
                                   .launch = launch,
                                   .prepare = prepare};
}

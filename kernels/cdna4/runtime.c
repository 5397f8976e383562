/* Choosing between the card and the model. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cdna4/cdna4.h"
#include "reference/sizes.h"

static int is_wanted(const char *kind) {
    const char *wanted = getenv(FP4_CDNA4_VARIABLE);
    return wanted && strcmp(wanted, kind) == 0;
}

fp4_status fp4_cdna4_admit(const fp4_device *device, const fp4_task *task, fp4_error *error) {
    const fp4_shape *shape = &task->shape;
    double products = (double)fp4_round_up(shape->m, 16) * shape->n * shape->k * shape->l;
    double most = task->problem == FP4_MXFP4_MM ? 0x1p31 : 0x1p29;
    if (!device->is_model || products <= most || is_wanted("model"))
        return FP4_OK;
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "slow on the model: set " FP4_CDNA4_VARIABLE "=model, and a longer --timeout");
}

static fp4_status open_device(fp4_device *device, fp4_error *error) {
    const char *wanted = getenv(FP4_CDNA4_VARIABLE);
    if (is_wanted("model"))
        return fp4_cdna4_model_runtime.open(device, error);
    if (is_wanted("card"))
        return fp4_cdna4_card_runtime.open(device, error);
    if (wanted && *wanted)
        return fp4_fail(error, FP4_INVALID, FP4_CDNA4_VARIABLE " is '%s', not card or model",
                        wanted);
    fp4_error cause;
    fp4_status status = fp4_cdna4_card_runtime.open(device, &cause);
    if (status != FP4_UNSUPPORTED)
        return status == FP4_OK ? status : fp4_fail(error, status, "%s", cause.text);
    FP4_TRY(fp4_cdna4_model_runtime.open(device, error));
    (void)snprintf(device->driver, sizeof device->driver, "%.47s", cause.text);
    return FP4_OK;
}

static void close_device(fp4_device *device) {
    if (device->context)
        device->runtime->close(device);
}

const fp4_runtime fp4_cdna4_runtime = {
    .target = "cdna4", .open = open_device, .close = close_device};

#include "kernels/model/stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_wanted(const char *variable, const char *kind) {
    const char *wanted = getenv(variable);
    return wanted && strcmp(wanted, kind) == 0;
}

fp4_status fp4_open_card_or_model(const char *variable, const fp4_runtime *card,
                                  const fp4_runtime *model, fp4_device *device, fp4_error *error) {
    const char *wanted = getenv(variable);
    if (is_wanted(variable, "model"))
        return model->open(device, error);
    if (is_wanted(variable, "card"))
        return card->open(device, error);
    if (wanted && *wanted)
        return fp4_fail(error, FP4_INVALID, "%s is '%s', not card or model", variable, wanted);
    fp4_error cause;
    fp4_status status = card->open(device, &cause);
    if (status != FP4_UNSUPPORTED)
        return status == FP4_OK ? status : fp4_fail(error, status, "%s", cause.text);
    FP4_TRY(model->open(device, error));
    (void)snprintf(device->driver, sizeof device->driver, "%.47s", cause.text);
    return FP4_OK;
}

void fp4_close_card_or_model(fp4_device *device) {
    if (device->context)
        device->runtime->close(device);
}

fp4_status fp4_model_admit(const char *variable, const fp4_device *device, double multiplies,
                           double most, fp4_error *error) {
    if (!device->is_model || multiplies <= most || is_wanted(variable, "model"))
        return FP4_OK;
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "slow on the model: set %s=model, and a longer --timeout", variable);
}

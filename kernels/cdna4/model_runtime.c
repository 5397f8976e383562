/* The wavefront model as a device. */
#include <stdio.h>

#include "kernels/cdna4/cdna4.h"
#include "kernels/cdna4/model/block.h"
#include "kernels/model/device.h"

static fp4_status launch_kernel(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    (void)error;
    const fp4_cdna4_kernel *kernel = launch->kernel;
    fp4_model_run(device, launch, kernel->on_model, kernel->parameter_bytes);
    return FP4_OK;
}

static fp4_status open_model(fp4_device *device, fp4_error *error) {
    static const fp4_instruction_set set = {FP4_WAVE_STREAM_MARK, sizeof(fp4_wave_block),
                                            fp4_wave_run_block};
    *device = (fp4_device){.runtime = &fp4_cdna4_model_runtime,
                           .name = "cdna4-model",
                           .architecture = 950,
                           .units = 256,
                           .is_model = 1,
                           .shared_bytes = FP4_WAVE_LDS_BYTES};
    (void)snprintf(device->compiler, sizeof device->compiler, "%s", fp4_cdna4_model_compiler);
    return fp4_model_open(device, &set, error);
}

const fp4_runtime fp4_cdna4_model_runtime = {
    .target = "cdna4", .open = open_model, .launch = launch_kernel, FP4_MODEL_ENTRIES};

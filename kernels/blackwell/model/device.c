/* The Blackwell model as a device. It has a B200's size, and the instructions of both sm_100a and
 * sm_120a. */
#include "kernels/model/device.h"

#include <stdio.h>
#include <string.h>

#include "kernels/blackwell/model/block.h"

static fp4_status launch_kernel(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    const fp4_blackwell_kernel *kernel = launch->kernel;
    uint64_t mark = 0;
    memcpy(&mark, launch->kernel, sizeof mark);
    if (mark != FP4_BLACKWELL_KERNEL_MARK)
        return fp4_fail(error, FP4_INVALID, "the kernel was not compiled for the model");
    if (launch->grid[0] > INT32_MAX || launch->grid[1] > UINT16_MAX || launch->grid[2] > UINT16_MAX)
        return fp4_fail(error, FP4_INVALID, "a grid is larger than CUDA allows");
    fp4_model_run(device, launch, kernel->on_model, kernel->parameter_bytes);
    return FP4_OK;
}

static fp4_status open_model(fp4_device *device, fp4_error *error) {
    static const fp4_instruction_set set = {0, sizeof(fp4_sm_block), fp4_sm_run_block};
    *device = (fp4_device){.runtime = &fp4_blackwell_model_runtime,
                           .name = "blackwell-model",
                           .architecture = 100,
                           .units = 148,
                           .is_model = 1,
                           .shared_bytes = FP4_SM_SHARED_BYTES};
    (void)snprintf(device->compiler, sizeof device->compiler, "g++ %s", FP4_MODEL_RELEASE);
    return fp4_model_open(device, &set, error);
}

const fp4_runtime fp4_blackwell_model_runtime = {
    .target = "blackwell", .open = open_model, .launch = launch_kernel, FP4_MODEL_ENTRIES};

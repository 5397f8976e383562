/* The runtime table for NVIDIA cards without FP4 tensor cores. */
#include "kernels/cuda/context.h"
#include "kernels/hopper/burn.h"

extern const fp4_runtime fp4_hopper_runtime;

static fp4_status welcome(fp4_device *device, fp4_error *error) {
    if (device->architecture < 80 || device->architecture > 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s is sm_%d, and the kernels need sm_80 to sm_90",
                        device->name, device->architecture);
    int int8_ops_per_clock = device->architecture == 90 ? 8192 : 4096;
    device->peak_ops_per_s = 1e6 * device->clock_mhz * device->units * int8_ops_per_clock;
    return FP4_OK;
}

static fp4_status open_device(fp4_device *device, fp4_error *error) {
    *device = (fp4_device){.runtime = &fp4_hopper_runtime};
    return fp4_cuda_open(device, welcome, error);
}

/* MXFP4 values fit int8 where their scales are close. NVFP4 values need 16 bits. */
static fp4_status run_burn(void *context, fp4_error *error) {
    fp4_cuda_burn *run = context;
    int int8 = run->format == FP4_MXFP4;
    return run->device->architecture == 90
               ? fp4_hopper_burn_wgmma(run->device, int8, &run->operations, error)
               : fp4_hopper_burn_mma(run->device, int8, &run->operations, error);
}

static fp4_status measure_rate(fp4_device *device, fp4_format format, double *ops_per_s,
                               fp4_error *error) {
    return fp4_cuda_best_rate(&(fp4_cuda_burn){device, format, 0}, run_burn, ops_per_s, error);
}

const fp4_runtime fp4_hopper_runtime = {
    .target = "hopper",
    .open = open_device,
    .close = fp4_cuda_close,
    .launch = fp4_cuda_launch,
    .copy_late = fp4_cuda_copy_late,
    .measure_rate = measure_rate,
    FP4_CUDA_ENTRIES,
};

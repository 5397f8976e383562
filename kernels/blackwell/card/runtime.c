/* The runtime table for NVIDIA cards with FP4 tensor cores. */
#include "kernels/blackwell/blackwell.h"
#include "kernels/blackwell/burn.h"
#include "kernels/cuda/context.h"

/* Only a B200 is given a peak rate. An RTX card runs well above the clock that it reports. */
static fp4_status welcome(fp4_device *device, fp4_error *error) {
    enum { SM100_OPS_PER_CLOCK = 32768 };
    int family = fp4_blackwell_family(device);
    if (family != 100 && family != 120)
        return fp4_fail(error, FP4_UNSUPPORTED, "the card is sm_%d, not sm_100, 103, 120 or 121",
                        device->architecture);
    /* Code for sm_100a does not run on sm_103, nor that for sm_120a on sm_121. */
    struct cudaFuncAttributes attributes;
    const void *kernel = family == 100 ? fp4_burn_tensor_kernel() : fp4_burn_warps_kernel();
    fp4_error cause;
    if (fp4_cuda_status(cudaFuncGetAttributes(&attributes, kernel), "loading one", &cause) !=
        FP4_OK)
        return fp4_fail(error, FP4_UNSUPPORTED, "the card needs kernels built for sm_%da; %s",
                        device->architecture, cause.text);
    if (device->architecture == 100)
        device->peak_ops_per_s = 1e6 * device->clock_mhz * device->units * SM100_OPS_PER_CLOCK;
    return FP4_OK;
}

static fp4_status open_card(fp4_device *device, fp4_error *error) {
    *device = (fp4_device){.runtime = &fp4_blackwell_card_runtime};
    return fp4_cuda_open(device, welcome, error);
}

static fp4_status run_burn(void *context, fp4_error *error) {
    enum { ROUNDS = 8192 };
    fp4_cuda_burn *run = context;
    return fp4_blackwell_family(run->device) == 100
               ? fp4_burn_tensor(run->device, ROUNDS, &run->operations, error)
               : fp4_burn_warps(run->device, ROUNDS, &run->operations, error);
}

/* Both formats multiply at one rate. */
static fp4_status measure_rate(fp4_device *device, fp4_format format, double *ops_per_s,
                               fp4_error *error) {
    return fp4_cuda_best_rate(&(fp4_cuda_burn){device, format, 0}, run_burn, ops_per_s, error);
}

const fp4_runtime fp4_blackwell_card_runtime = {
    .target = "blackwell",
    .open = open_card,
    .close = fp4_cuda_close,
    .launch = fp4_cuda_launch,
    .measure_rate = measure_rate,
    FP4_CUDA_ENTRIES,
};

// The CUDA example, broken in the ways that only a real card shows.
#define FP4_VARIANT_SYMBOL honest
#include "examples/cuda_plugin.cu" // NOLINT(bugprone-suspicious-include): its kernel is static

#include "tests/plugins/cuda_faults.h"

namespace {

__device__ uint8_t sink;

__global__ void read_byte(const uint8_t *byte) {
    sink = *byte;
}

// It ends by itself, so that a harness which fails to stop it leaves the card usable.
__global__ void dawdle(int64_t clocks) {
    for (int64_t start = clock64(); clock64() - start < clocks;)
        ;
}

fp4_status plan_fault(fp4_plan *plan, fp4_config *config, fp4_error * /*error*/) {
    plan->details[0] = config->values[0];
    plan->overlaps = config->values[0] == CUDA_RACE;
    plan->workspace_bytes = config->values[0] == CUDA_GREEDY ? int64_t(1) << 41 : 0;
    return FP4_OK;
}

// It may start early, and never waits.
fp4_status launch_racing(const fp4_plan *plan, const fp4_args *args) {
    fp4_shape shape = plan->task.shape;
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {.gridDim = unsigned((shape.l * shape.m * shape.n + 127) / 128),
                                 .blockDim = 128,
                                 .stream = static_cast<cudaStream_t>(args->stream),
                                 .attrs = &early,
                                 .numAttrs = 1};
    return cudaLaunchKernelEx(&config, multiply, plan->task, *args) == cudaSuccess
               ? FP4_OK
               : FP4_DEVICE_ERROR;
}

fp4_status launch_fault(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    auto *stream = static_cast<cudaStream_t>(args->stream);
    fp4_args changed = *args;
    switch (plan->details[0]) {
    case CUDA_OVERREAD:
        read_byte<<<1, 1, 0, stream>>>(args->b[0].data + shape.l * shape.n * shape.k / 2);
        break;
    case CUDA_OVERWRITE:
        (void)cudaMemsetAsync(static_cast<uint8_t *>(args->c) - 1, 0, 1, stream);
        break;
    case CUDA_HANG:
        dawdle<<<1, 1, 0, stream>>>(int64_t(8) << 30);
        break;
    case CUDA_RACE:
        return launch_racing(plan, args);
    case CUDA_SIDE_STREAM:
        changed.stream = cudaStreamPerThread;
        break;
    default:
        break;
    }
    return honest.launch(plan, &changed, error);
}

} // namespace

extern "C" const fp4_variant fp4_plugin_variant = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/faulty",
    .idea = "wrong on purpose",
    .parameters = {{"fault", "which one", CUDA_NO_FAULT, 7, {0, 1, 2, 3, 4, 5, 6}}},
    .plan = plan_fault,
    .launch = launch_fault,
};

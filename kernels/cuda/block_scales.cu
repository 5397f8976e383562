// From gpumode-6d scales of any strides to the blocked layout, a tile to a block of threads.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/quantizer.h"
#include "kernels/strided_scales.h"

namespace {

struct Job {
    fp4_strided_scales from;
    uint32_t *to;
};

__global__ void __launch_bounds__(FP4_TILE_WORDS) gather(const __grid_constant__ Job job) {
    job.to[int64_t(blockIdx.x) * FP4_TILE_WORDS + threadIdx.x] =
        fp4_blocked_word(&job.from, blockIdx.x, threadIdx.x);
}

} // namespace

fp4_status fp4_cuda_block_scales(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                                 void *stream, fp4_error *error) {
    int64_t tiles = 0;
    FP4_TRY(fp4_strided_scales_validate(from, to, &tiles, error));
    return fp4::launch_kernel(device, gather, Job{*from, reinterpret_cast<uint32_t *>(to)},
                              {.grid = {tiles}, .threads = FP4_TILE_WORDS, .stream = stream},
                              error);
}

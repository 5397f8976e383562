// The NVFP4 quantizer, and the pass that derives its tensor scale.
#include "kernels/cuda/quantizer_job.cuh"
#include "kernels/nv_block.h"

using namespace fp4;

namespace {

// A thread takes whole blocks, so that a scale's divisions are done once. A warp takes 4 rows of 8
// blocks: in every layout their scales share 4 sectors.
constexpr int WARP_BLOCKS = 8;
constexpr int TILE_BLOCKS = QUANTIZER_COLS / Nv::BLOCK;
constexpr int WARPS_ACROSS = TILE_BLOCKS / WARP_BLOCKS;
constexpr int ROWS_AT_ONCE = QUANTIZER_THREADS / TILE_BLOCKS;
constexpr int ROWS_PER_THREAD = QUANTIZER_ROWS / ROWS_AT_ONCE;

template <fp4_recipe RECIPE>
FP4_DEVICE uint32_t encode_nv(uint4 values, float factor) {
    const uint32_t pairs[] = {values.x, values.y, values.z, values.w};
    return fp4_nv_encode(RECIPE, pairs, factor);
}

template <fp4_recipe RECIPE, Scales LAYOUT>
__global__ void __launch_bounds__(QUANTIZER_THREADS)
    quantize(const __grid_constant__ QuantizerJob job) {
    uint32_t warp = threadIdx.x / WARP;
    uint32_t first_row = blockIdx.y * QUANTIZER_ROWS + warp / WARPS_ACROSS * (WARP / WARP_BLOCKS) +
                         lane() / WARP_BLOCKS;
    uint32_t block =
        blockIdx.x * TILE_BLOCKS + warp % WARPS_ACROSS * WARP_BLOCKS + lane() % WARP_BLOCKS;
    let_successor_start();
    wait_for_predecessor();

    uint4 low[ROWS_PER_THREAD] = {}, high[ROWS_PER_THREAD] = {};
#pragma unroll
    for (int i = 0; i < ROWS_PER_THREAD; i++) {
        uint32_t row = first_row + i * ROWS_AT_ONCE;
        if (row < job.rows && block < job.blocks) {
            const uint4 *values = job.values + 2 * (int64_t(row) * job.blocks + block);
            low[i] = values[0];
            high[i] = values[1];
        }
    }
    float tensor_scale = 1;
    if constexpr (RECIPE != FP4_NV_TORCHAO)
        tensor_scale = fp4_nv_admit_scale(RECIPE, *job.tensor_scale);
#pragma unroll
    for (int i = 0; i < ROWS_PER_THREAD; i++) {
        uint32_t row = first_row + i * ROWS_AT_ONCE;
        fp4_nv_scale scale = {};
        if (row < job.rows && block < job.blocks) {
            uint32_t largest = larger_half(pair_larger(largest_of(low[i]), largest_of(high[i])));
            scale = fp4_nv_block_scale(RECIPE, __uint_as_float(largest << 16), tensor_scale);
            reinterpret_cast<uint2 *>(job.data)[int64_t(row) * job.blocks + block] = {
                encode_nv<RECIPE>(low[i], scale.factor), encode_nv<RECIPE>(high[i], scale.factor)};
        }
        if (row < job.padded_rows && block < job.padded_blocks)
            job.scales[job.scale_offset<LAYOUT>(row, block)] = uint8_t(scale.byte);
    }
}

// There is no workspace, so the tensor scale's own word collects the largest magnitude, as the bits
// of a bf16, between a kernel that clears it and one that turns it into the scale.
struct Search {
    const uint4 *values;
    int64_t count;
    uint32_t *word;
    fp4_recipe recipe;
};

constexpr int SEARCH_THREADS = 512;
constexpr int SEARCH_LOADS = 4;
constexpr int SEARCH_BLOCKS_PER_UNIT = 4;

__global__ void clear_largest(Search search) {
    let_successor_start();
    wait_for_predecessor();
    *search.word = 0;
}

// It reads backwards, so that L2 is left with the values which the quantizer reads first.
__global__ void __launch_bounds__(SEARCH_THREADS) find_largest(Search search) {
    __shared__ uint32_t of_warps[SEARCH_THREADS / WARP];
    wait_for_predecessor();
    let_successor_start();
    constexpr int64_t CHUNK = SEARCH_THREADS * SEARCH_LOADS;
    uint32_t pair = 0;
    for (int64_t end = search.count - blockIdx.x * CHUNK; end > 0; end -= gridDim.x * CHUNK) {
        uint4 values[SEARCH_LOADS];
#pragma unroll
        for (int i = 0; i < SEARCH_LOADS; i++) {
            int64_t at = end - CHUNK + i * SEARCH_THREADS + threadIdx.x;
            values[i] = at >= 0 ? search.values[at] : uint4{};
        }
#pragma unroll
        for (int i = 0; i < SEARCH_LOADS; i++)
            pair = pair_larger(pair, largest_of(values[i]));
    }
    uint32_t largest = __reduce_max_sync(~0U, larger_half(pair)); // NaN's bits are above Inf's
    if (lane() == 0)
        of_warps[threadIdx.x / WARP] = largest;
    __syncthreads();
    if (threadIdx.x >= WARP)
        return;
    largest = __reduce_max_sync(~0U, of_warps[lane() % (SEARCH_THREADS / WARP)]);
    if (lane() == 0)
        atomicMax(search.word, largest);
}

__global__ void derive_scale(Search search) {
    let_successor_start();
    wait_for_predecessor();
    float largest = __uint_as_float(*search.word << 16);
    *search.word = __float_as_uint(fp4_nv_derive_scale(search.recipe, largest));
}

fp4_status queue_search(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error) {
    Search search = {reinterpret_cast<const uint4 *>(args->values), args->rows * args->cols / 8,
                     reinterpret_cast<uint32_t *>(args->tensor_scale), args->recipe};
    int64_t blocks = fp4_min(fp4_divide_up(search.count, SEARCH_THREADS * SEARCH_LOADS),
                             SEARCH_BLOCKS_PER_UNIT * device->units);
    FP4_TRY(launch_kernel(device, clear_largest, search,
                          {.overlap = args->overlap, .stream = args->stream}, error));
    FP4_TRY(launch_kernel(
        device, find_largest, search,
        {.grid = {blocks}, .threads = SEARCH_THREADS, .overlap = 1, .stream = args->stream},
        error));
    return launch_kernel(device, derive_scale, search, {.overlap = 1, .stream = args->stream},
                         error);
}

template <fp4_recipe RECIPE>
QuantizerKernel kernel_for(Scales layout) {
    const QuantizerKernel kernels[] = {quantize<RECIPE, Scales::PLAIN>,
                                       quantize<RECIPE, Scales::AITER>,
                                       quantize<RECIPE, Scales::BLOCKED>};
    return kernels[int(layout)];
}

QuantizerKernel kernel_for(fp4_recipe recipe, Scales layout) {
    switch (recipe) {
    case FP4_NV_TORCHAO:
        return kernel_for<FP4_NV_TORCHAO>(layout);
    case FP4_NV_TORCHAO_GLOBAL:
        return kernel_for<FP4_NV_TORCHAO_GLOBAL>(layout);
    case FP4_NV_TORCHAO_GLOBAL_CUDA:
        return kernel_for<FP4_NV_TORCHAO_GLOBAL_CUDA>(layout);
    case FP4_NV_MODELOPT:
        return kernel_for<FP4_NV_MODELOPT>(layout);
    case FP4_NV_VLLM:
        return kernel_for<FP4_NV_VLLM>(layout);
    default:
        return nullptr;
    }
}

} // namespace

fp4_status fp4::quantize_nv(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error) {
    QuantizerKernel kernel = kernel_for(args->recipe, scales_of(args));
    if (!kernel)
        return fp4_fail(error, FP4_UNSUPPORTED, "the GPU quantizer lacks %s",
                        fp4_recipe_name(args->recipe));
    QuantizerJob job = make_quantizer_job(args);
    fp4_launch launch = quantizer_launch(job, args);
    if (fp4_recipe_scaling(args->recipe) != FP4_UNSCALED && !args->calibrated) {
        FP4_TRY(queue_search(device, args, error));
        launch.overlap = 1;
    }
    return launch_kernel(device, kernel, job, launch, error);
}

#include "kernels/cuda/quantizer.h"

#include "kernels/cuda/quantizer_job.cuh"

using namespace fp4;

namespace {

// A quad takes 32 values of a row.
constexpr int WARPS = QUANTIZER_THREADS / WARP;
constexpr int ROWS_PER_WARP = QUANTIZER_ROWS / WARPS;
constexpr int TILE_BLOCKS = QUANTIZER_COLS / Mx::BLOCK;

template <Scales LAYOUT>
__global__ void __launch_bounds__(QUANTIZER_THREADS)
    quantize(const __grid_constant__ QuantizerJob job) {
    uint32_t first_row = blockIdx.y * QUANTIZER_ROWS + threadIdx.x / WARP;
    uint32_t block = blockIdx.x * TILE_BLOCKS + group();
    auto word_index = [&](uint32_t row) {
        return (int64_t(row) * job.blocks + block) * 4 + quad_lane();
    };
    let_successor_start();
    wait_for_predecessor();

    uint4 values[ROWS_PER_WARP];
#pragma unroll
    for (int i = 0; i < ROWS_PER_WARP; i++) {
        uint32_t row = first_row + i * WARPS;
        values[i] = row < job.rows && block < job.blocks ? job.values[word_index(row)] : uint4{};
    }
#pragma unroll
    for (int i = 0; i < ROWS_PER_WARP; i++) {
        uint32_t row = first_row + i * WARPS;
        if (row >= job.padded_rows)
            return;
        uint32_t scale = job.rule.scale_byte(largest_in_quad(values[i])); // 0 in the padding
        if (row < job.rows && block < job.blocks)
            job.data[word_index(row)] = scale == 255 ? 0 : encode(values[i], scale);
        if (quad_lane() == 0 && block < job.padded_blocks)
            job.scales[job.scale_offset<LAYOUT>(row, block)] = uint8_t(scale);
    }
}

fp4_status find_rule(fp4_recipe recipe, ScaleRule *rule, fp4_error *error) {
    constexpr uint32_t INFINITE = 0x7F80;
    switch (recipe) {
    case FP4_MX_FLOOR:
        *rule = {0, INFINITE};
        return FP4_OK;
    case FP4_MX_EVEN:
        *rule = mx_even();
        return FP4_OK;
    case FP4_MX_RCEIL:
        *rule = {0x3F, INFINITE};
        return FP4_OK;
    case FP4_MX_CEIL:
        *rule = {0x7F, INFINITE};
        return FP4_OK;
    default:
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "of MXFP4, the GPU quantizer has mx-floor, mx-even, mx-ceil and mx-rceil");
    }
}

} // namespace

fp4_status fp4_cuda_quantize(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error) {
    FP4_TRY(fp4_quantizer_validate(args, error));
    if (fp4_recipe_format(args->recipe) == FP4_NVFP4)
        return quantize_nv(device, args, error);
    QuantizerJob job = make_quantizer_job(args);
    FP4_TRY(find_rule(args->recipe, &job.rule, error));
    const QuantizerKernel kernels[] = {quantize<Scales::PLAIN>, quantize<Scales::AITER>,
                                       quantize<Scales::BLOCKED>};
    return launch_kernel(device, kernels[int(scales_of(args))], job, quantizer_launch(job, args),
                         error);
}

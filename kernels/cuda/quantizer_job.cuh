// What the MXFP4 and NVFP4 quantizers share: their argument, their grid, and where scales go.
#pragma once

#include "kernels/cuda/formats/layouts.cuh"
#include "kernels/cuda/formats/quantize.cuh"
#include "kernels/cuda/launch.cuh"
#include "support/sizes.h"

namespace fp4 {

// A block of threads takes 32 rows of 256 values, which fill whole tiles of aiter-scales.
constexpr int QUANTIZER_THREADS = 256;
constexpr int QUANTIZER_ROWS = 32;
constexpr int QUANTIZER_COLS = 256;

enum class Scales { PLAIN, AITER, BLOCKED };

struct QuantizerJob {
    const uint4 *values;
    uint32_t *data;
    uint8_t *scales;
    float *tensor_scale; // NVFP4
    ScaleRule rule;      // MXFP4
    uint32_t rows, blocks, padded_rows, padded_blocks;

    template <Scales LAYOUT>
    FP4_DEVICE int64_t scale_offset(uint32_t row, uint32_t block) const {
        if constexpr (LAYOUT == Scales::AITER)
            return aiter_scale_offset(row, block, blocks * Mx::BLOCK);
        else if constexpr (LAYOUT == Scales::BLOCKED)
            return blocked_scale_offset(0, rows, blocks, row, block);
        else
            return int64_t(row) * blocks + block;
    }
};

using QuantizerKernel = void (*)(QuantizerJob);

// These take arguments that fp4_quantizer_validate has passed.

inline Scales scales_of(const fp4_quantizer_args *args) {
    if (!args->scale_layout)
        return Scales::PLAIN;
    return *args->scale_layout == FP4_AITER_SCALES ? Scales::AITER : Scales::BLOCKED;
}

inline QuantizerJob make_quantizer_job(const fp4_quantizer_args *args) {
    constexpr int ROW_STEPS[] = {1, 256, 128}, BLOCK_STEPS[] = {1, 8, 4};
    int layout = int(scales_of(args));
    int64_t blocks = args->cols / fp4_block_size(fp4_recipe_format(args->recipe));
    return {.values = reinterpret_cast<const uint4 *>(args->values),
            .data = reinterpret_cast<uint32_t *>(args->data),
            .scales = args->scales,
            .tensor_scale = args->tensor_scale,
            .rule = {},
            .rows = uint32_t(args->rows),
            .blocks = uint32_t(blocks),
            .padded_rows = uint32_t(fp4_round_up(args->rows, ROW_STEPS[layout])),
            .padded_blocks = uint32_t(fp4_round_up(blocks, BLOCK_STEPS[layout]))};
}

inline fp4_launch quantizer_launch(const QuantizerJob &job, const fp4_quantizer_args *args) {
    return {.grid = {fp4_divide_up(args->cols, QUANTIZER_COLS),
                     fp4_divide_up(job.padded_rows, QUANTIZER_ROWS)},
            .threads = QUANTIZER_THREADS,
            .overlap = args->overlap,
            .stream = args->stream};
}

fp4_status quantize_nv(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error);

} // namespace fp4

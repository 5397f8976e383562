#include "kernels/hopper/quantizer.h"

#include "kernels/hopper/call.cuh"
#include "kernels/hopper/layouts.cuh"
#include "kernels/hopper/quantize.cuh"

using namespace fp4;

namespace {

// A block takes 32 rows of 256 values: one tile of aiter-scales. A quad takes 32 values of a row.
constexpr int WARPS = 8;
constexpr int ROWS_PER_WARP = 4;
constexpr int TILE_ROWS = WARPS * ROWS_PER_WARP;
constexpr int TILE_BLOCKS = WARP / 4;

enum class Scales { PLAIN, AITER, BLOCKED };

struct Job {
    const uint4 *values;
    uint32_t *data;
    uint8_t *scales;
    ScaleRule rule;
    uint32_t rows, blocks, padded_rows, padded_blocks, tiles_across;
};

template <Scales LAYOUT>
FP4_DEVICE int64_t scale_offset(const Job &job, uint32_t row, uint32_t block) {
    if constexpr (LAYOUT == Scales::AITER)
        return aiter_scale_offset(row, block, job.blocks * Mx::BLOCK);
    else if constexpr (LAYOUT == Scales::BLOCKED)
        return blocked_scale_offset(0, job.rows, job.blocks, row, block);
    else
        return int64_t(row) * job.blocks + block;
}

template <Scales LAYOUT>
__global__ void __launch_bounds__(WARPS *WARP) quantize(const __grid_constant__ Job job) {
    uint32_t first_row = blockIdx.x / job.tiles_across * TILE_ROWS + threadIdx.x / WARP;
    uint32_t block = blockIdx.x % job.tiles_across * TILE_BLOCKS + group();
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
            job.scales[scale_offset<LAYOUT>(job, row, block)] = uint8_t(scale);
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
                        "the GPU quantizer has mx-floor, mx-even, mx-ceil and mx-rceil");
    }
}

uint32_t round_up(uint32_t size, int multiple) {
    return uint32_t(fp4_divide_up(size, multiple) * multiple);
}

} // namespace

fp4_status fp4_hopper_quantize(fp4_device *device, const fp4_quantizer_args *args,
                               fp4_error *error) {
    if (args->rows < 1 || args->rows > FP4_MAX_DIMENSION || args->cols < 1 ||
        args->cols > FP4_MAX_DIMENSION || args->cols % Mx::BLOCK != 0)
        return fp4_fail(
            error, FP4_INVALID,
            "the GPU quantizer takes 1 to 2^20 rows and columns, in whole blocks of 32");
    auto rows = uint32_t(args->rows);
    auto blocks = uint32_t(args->cols / Mx::BLOCK);
    Job job = {.values = reinterpret_cast<const uint4 *>(args->values),
               .data = reinterpret_cast<uint32_t *>(args->data),
               .scales = args->scales,
               .rows = rows,
               .blocks = blocks,
               .padded_rows = rows,
               .padded_blocks = blocks,
               .tiles_across = uint32_t(fp4_divide_up(blocks, TILE_BLOCKS))};
    FP4_TRY(find_rule(args->recipe, &job.rule, error));

    void (*kernel)(Job) = quantize<Scales::PLAIN>;
    if (args->scale_layout) {
        bool aiter = *args->scale_layout == FP4_AITER_SCALES;
        if (!aiter && *args->scale_layout != FP4_BLOCKED)
            return fp4_fail(error, FP4_UNSUPPORTED,
                            "the GPU quantizer writes scales plain, as aiter-scales or blocked");
        kernel = aiter ? quantize<Scales::AITER> : quantize<Scales::BLOCKED>;
        job.padded_rows = round_up(rows, aiter ? 256 : 128);
        job.padded_blocks = round_up(blocks, aiter ? 8 : 4);
    }
    return launch_kernel(device, kernel, job,
                         {.grid = {fp4_divide_up(job.padded_rows, TILE_ROWS) * job.tiles_across},
                          .threads = WARPS * WARP,
                          .overlap = args->overlap,
                          .stream = args->stream},
                         error);
}

// The argument of a kernel that multiplies quantized operands, and its launch.
#pragma once

#include "kernels/blackwell/output.cuh"
// After the header that defines FP4_CONSTEXPR.
#include "kernels/blackwell/layouts.hpp"
#include "support/sizes.h"

namespace fp4::blackwell {

// Plain codes and `blocked` scales.
struct Operand {
    const uint8_t *codes, *scales;
};

struct Operands {
    Operand a, b[2];
};

inline Operands nvfp4_operands(const fp4_args *args) {
    auto take = [](const fp4_operand &from) { return Operand{from.data, from.shuffled_scales}; };
    return {take(args->a), {take(args->b[0]), take(args->b[1])}};
}

// Operand 0 is A, and the others are the B's.
struct Call {
    fp4_tensor_map_bytes codes[3];
    const uint8_t *scales[3];
    Output output;
    int k;
    int stages;
    int prefetches; // its scales into L2
};

// A block's tile of C.
struct Tile {
    int row, col, batch;
};

template <int COLS>
FP4_DEVICE Tile own_tile() {
    return {block_index(0) * ROWS, block_index(1) * COLS, block_index(2)};
}

enum { DETAIL_STAGES, DETAIL_PREFETCHES };

// For boxes of `box_rows` rows and one step of K.
inline fp4_status map_codes(const fp4_plan *plan, const uint8_t *codes, int64_t rows, int box_rows,
                            fp4_tensor_map_bytes *map, fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    fp4_boxed_array array = {codes, {shape.k / 8, rows, shape.l}, {ROW_BYTES / 4, box_rows, 1}, 1};
    return fp4_blackwell_map(plan->device, &array, map, error);
}

// Blocks that follow one another share their columns, so that they find B in L2.
template <class Stage>
fp4_status queue_tiles(const Kernel<Call> &kernel, const fp4_plan *plan, const Operands &operands,
                       const Output &output, void *stream, fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    Call call = {.scales = {operands.a.scales, operands.b[0].scales, operands.b[1].scales},
                 .output = output,
                 .k = int(shape.k),
                 .stages = int(plan->details[DETAIL_STAGES]),
                 .prefetches = int(plan->details[DETAIL_PREFETCHES])};
    FP4_TRY(map_codes(plan, operands.a.codes, shape.m, ROWS, &call.codes[0], error));
    for (int p = 0; p < Stage::PRODUCTS; p++)
        FP4_TRY(
            map_codes(plan, operands.b[p].codes, shape.n, Stage::COLS, &call.codes[1 + p], error));
    return kernel.queue(
        plan->device, call,
        {.grid = {fp4_divide_up(shape.m, ROWS), fp4_divide_up(shape.n, Stage::COLS), shape.l},
         .shared_bytes = Stage::shared_bytes(call.stages),
         .stream = stream},
        error);
}

} // namespace fp4::blackwell

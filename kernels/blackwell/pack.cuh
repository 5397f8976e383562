// The first of two stages for MXFP4: one kernel that writes A's codes, and both operands' scales as
// `blocked`, into the workspace.
#pragma once

#include "kernels/blackwell/quantize.cuh"

namespace fp4::blackwell {

constexpr int PACK_THREADS = 256;

struct PackCall {
    const uint16_t *a;
    const uint8_t *b_scales;
    uint8_t *codes, *scales[2];
    int m, n, blocks; // in a row
};

// Where the workspace has them. The first offset is 0.
struct Packed {
    int64_t scales[2], end;

    explicit Packed(const fp4_shape &shape) {
        int64_t strip = fp4_divide_up(shape.k, tile_span(FP4_MXFP4)) * TILE_BYTES;
        scales[0] = fp4_round_up(shape.m * shape.k / 2, FP4_ALIGNMENT);
        scales[1] = scales[0] + fp4_divide_up(shape.m, ROWS) * strip;
        end = scales[1] + fp4_divide_up(shape.n, ROWS) * strip;
    }
};

FP4_DEVICE int64_t blocked_offset(int row, int block, int blocks) {
    return (int64_t(row / ROWS) * divide_up(blocks, 4) + block / 4) * TILE_BYTES +
           scales_offset(row) + block % 4;
}

// A thread takes a block of A, or, after those, four scales of B.
FP4_DEVICE void pack_operands(const PackCall &call) {
    int64_t index = int64_t(block_index(0)) * PACK_THREADS + thread_index();
    int64_t a_blocks = int64_t(call.m) * call.blocks, words = divide_up(call.blocks, 4);
    if (index < a_blocks) {
        Values values;
        uint32_t codes[4];
        values.load(call.a + index * BLOCK);
        call.scales[0][blocked_offset(int(index / call.blocks), int(index % call.blocks),
                                      call.blocks)] = values.quantize(codes);
        store_words(call.codes + index * BLOCK / 2, codes);
    } else if (index - a_blocks < call.n * words) {
        int row = int((index - a_blocks) / words), block = int((index - a_blocks) % words) * 4;
        *reinterpret_cast<uint32_t *>(call.scales[1] + blocked_offset(row, block, call.blocks)) =
            load_scales(call.b_scales, row, block, call.blocks);
    }
}

// Also says where the second stage finds its operands.
inline fp4_status queue_pack(const Kernel<PackCall> &kernel, const fp4_plan *plan,
                             const fp4_args *args, Operands *operands, fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    auto *workspace = static_cast<uint8_t *>(args->workspace);
    Packed packed(shape);
    PackCall call = {
        args->a_bf16,        args->b[0].scales,
        workspace,           {workspace + packed.scales[0], workspace + packed.scales[1]},
        int(shape.m),        int(shape.n),
        int(shape.k / BLOCK)};
    *operands = {{call.codes, call.scales[0]}, {{args->b[0].data, call.scales[1]}}};
    int64_t threads = shape.m * call.blocks + shape.n * fp4_divide_up(call.blocks, 4);
    return kernel.queue(plan->device, call,
                        {.grid = {fp4_divide_up(threads, PACK_THREADS)}, .stream = args->stream},
                        error);
}

} // namespace fp4::blackwell

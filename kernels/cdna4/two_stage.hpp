// A first stage that leaves A in the workspace in the weights' own layouts, padded to whole pairs
// of groups and whole spans.
#pragma once

#include "kernels/cdna4/shuffled.hpp"

namespace fp4 {

FP4_DEVICE Shuffled tokens_of(const Call &call) {
    int groups = (call.m + 31) / 32 * 2, spans = spans_of(call);
    const auto *data = static_cast<const uint8_t *>(call.args.workspace);
    return {data, data + int64_t(groups) * spans * 2048, groups, 8 * spans, spans};
}

FP4_KERNEL quantize_shuffled(Call call) {
    Shuffled to = tokens_of(call);
    int group = int(blockIdx.y), half = int(blockIdx.x), block = lane() / 16, row = lane() % 16;
    Block result = quantize(call, 16 * group + row, 4 * half + block);
    auto *data = static_cast<uint8_t *>(call.args.workspace);
    uint8_t *scales = data + (to.scales - to.data);
    *reinterpret_cast<Words *>(data + codes_offset(to, group, 4 * half + block, row)) =
        result.codes;
    scales[scales_offset(to, group, half / 2, block, row) + half % 2 * 2 + group % 2] =
        uint8_t(result.scale);
}

static inline void plan_first_stage(fp4_plan *plan) {
    const fp4_shape &shape = plan->task.shape;
    plan->workspace_bytes = fp4_round_up(shape.m, 32) * fp4_round_up(shape.k, 256) / 32 * 17;
}

static inline fp4_status launch_first_stage(const fp4_plan *plan, const fp4_args *args,
                                            fp4_error *error) {
    const fp4_shape &shape = plan->task.shape;
    Grid grid = quantizer_grid(fp4_round_up(shape.m, 32), fp4_round_up(shape.k, 256));
    return launch_grid(plan, args, FP4_HANDLE(quantize_shuffled), grid, error);
}

} // namespace fp4

// The first stage of the two-stage mxfp4-mm kernels: A as plain packed MXFP4 in the workspace.
#pragma once

#include "kernels/cuda/quantizer.h"
#include "kernels/hopper/parts/call.cuh"

namespace fp4 {

inline int64_t packed_a_bytes(const fp4_plan *plan) {
    return plan->task.shape.m * (plan->task.shape.k / 2 + plan->task.shape.k / 32);
}

// Queues the quantizer, and makes its output the call's operand `a`.
inline fp4_status quantize_a(const fp4_plan *plan, Call *call, fp4_error *error) {
    auto *data = static_cast<uint8_t *>(call->args.workspace);
    uint8_t *scales = data + int64_t(call->m) * (call->k / 2);
    call->args.a = {.data = data, .scales = scales};
    fp4_quantizer_args job = {.recipe = FP4_MX_EVEN,
                              .rows = call->m,
                              .cols = call->k,
                              .values = call->args.a_bf16,
                              .data = data,
                              .scales = scales,
                              .overlap = plan->overlaps,
                              .stream = call->args.stream};
    return fp4_cuda_quantize(plan->device, &job, error);
}

} // namespace fp4

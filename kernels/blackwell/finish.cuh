// A kernel that makes C of sums that others have left in the workspace.
#pragma once

#include "kernels/blackwell/output.cuh"
#include "support/sizes.h"

namespace fp4::blackwell {

constexpr int FINISH_THREADS = 256, FINISH_COLS = 8;

struct FinishCall {
    Output output;
    const float *sums; // [products, l, m, n]
    int64_t count;     // of one product's
};

inline int64_t sums_count(const fp4_plan *plan) {
    return plan->task.shape.l * plan->task.shape.m * plan->task.shape.n;
}

template <int PRODUCTS>
FP4_DEVICE void finish_sums(const FinishCall &call) {
    int64_t first = (int64_t(block_index(0)) * FINISH_THREADS + thread_index()) * FINISH_COLS;
    if (first >= call.count)
        return;
    float sums[PRODUCTS][FINISH_COLS];
    FP4_UNROLL
    for (int p = 0; p < PRODUCTS; p++) {
        uint32_t words[FINISH_COLS];
        load_words(words, call.sums + p * call.count + first);
        load_words(words + 4, call.sums + p * call.count + first + 4);
        FP4_UNROLL
        for (int i = 0; i < FINISH_COLS; i++)
            sums[p][i] = __builtin_bit_cast(float, words[i]);
    }
    const Output &output = call.output;
    int row = int(first / output.n);
    Writer<PRODUCTS>(output).write(row / output.m, row % output.m, int(first % output.n), sums);
}

inline fp4_status queue_finish(const Kernel<FinishCall> &kernel, const fp4_plan *plan,
                               const fp4_args *args, const float *sums, fp4_error *error) {
    int64_t count = sums_count(plan);
    return kernel.queue(
        plan->device, {output_of(plan, args), sums, count},
        {.grid = {fp4_divide_up(count / FINISH_COLS, FINISH_THREADS)}, .stream = args->stream},
        error);
}

} // namespace fp4::blackwell

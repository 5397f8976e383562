// From f32 sums to C: the factors, the gate and the rounding.
#pragma once

#include "kernels/blackwell/device.cuh"
#include "kernels/gate.h"

namespace fp4::blackwell {

struct Output {
    void *c;              // [l, m, n]
    const float *factors; // or null
    fp4_dtype type;
    int m, n;
};

inline Output output_of(const fp4_plan *plan, const fp4_args *args) {
    return {args->c, args->factors, plan->task.out_type, int(plan->task.shape.m),
            int(plan->task.shape.n)};
}

// The same shape as bare sums, for a later kernel to finish.
inline Output sums_at(Output output, float *sums) {
    return {sums, nullptr, FP4_F32, output.m, output.n};
}

template <int PRODUCTS>
struct Writer {
    const Output &output;
    float factors[PRODUCTS];

    FP4_DEVICE explicit Writer(const Output &to) : output(to) {
        FP4_UNROLL
        for (int p = 0; p < PRODUCTS; p++)
            factors[p] = to.factors ? to.factors[p] : 1;
    }

    FP4_DEVICE float finish(float first, float last) const {
        if constexpr (PRODUCTS == 2)
            return fp4_gate(first * factors[0], last * factors[1]);
        return first * factors[0];
    }

    // Writes neighbours in a row, 2 or a multiple of 8, unless they lie outside C.
    template <int COUNT>
    FP4_DEVICE void write(int batch, int row, int col, const float (&sums)[PRODUCTS][COUNT]) const {
        if (row >= output.m || col >= output.n)
            return;
        int64_t index = (int64_t(batch) * output.m + row) * output.n + col;
        float values[COUNT];
        FP4_UNROLL
        for (int i = 0; i < COUNT; i++)
            values[i] = finish(sums[0][i], sums[PRODUCTS - 1][i]);
        uint32_t words[COUNT];
        if (PRODUCTS == 1 && output.type == FP4_F32) {
            FP4_UNROLL
            for (int i = 0; i < COUNT; i++)
                words[i] = __builtin_bit_cast(uint32_t, values[i]);
            store<COUNT>(index, words);
            return;
        }
        FP4_UNROLL
        for (int i = 0; i < COUNT; i += 2)
            words[i / 2] = output.type == FP4_F16 ? f16_pair(values[i], values[i + 1])
                                                  : bf16_pair(values[i], values[i + 1]);
        store<COUNT / 2>(index / 2, words);
    }

    template <int WORDS>
    FP4_DEVICE void store(int64_t first, const uint32_t *words) const {
        uint32_t *to = static_cast<uint32_t *>(output.c) + first;
        FP4_UNROLL
        for (int i = 0; i < WORDS; i += WORDS < 4 ? 1 : 4) {
            if constexpr (WORDS < 4)
                to[i] = words[i];
            else
                store_words(to + i, words + i);
        }
    }
};

} // namespace fp4::blackwell

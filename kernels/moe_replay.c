#include "kernels/moe_replay.h"

#include "kernels/activation.h"
#include "kernels/packed_sums.h"
#include "reference/moe/parts.h"
#include "reference/rounding.h"
#include "support/sizes.h"

/* The only output of a product of one row by one row. A is bf16. */
static float replay_product(const fp4_tensor_core *core, fp4_linear product) {
    enum { RUN = 256 };
    uint8_t shift = fp4_packed_shift(&product.b, 0);
    float a[RUN], b[RUN], sum = 0;
    for (int64_t first = 0; first < product.b.cols; first += RUN) {
        int64_t count = fp4_min(RUN, product.b.cols - first);
        for (int64_t k = 0; k < count; k++)
            a[k] = fp4_bits_float(fp4_load_bits(FP4_BF16, product.a.values, first + k) << 16);
        fp4_packed_values(&product.b, 0, shift, first, count, b);
        sum = fp4_tensor_core_dot(core, FP4_BF16, sum, a, b, count);
    }
    return fp4_packed_epilogue(sum, shift, product.b.tensor_scale,
                               product.bias.values ? fp4_linear_bias(&product, 0) : -0.0F);
}

static float replay_hidden(const fp4_tensor_core *core, const fp4_moe *moe, int64_t pair,
                           int64_t col) {
    fp4_floats x = fp4_floats_row(moe->x, pair / moe->top);
    fp4_gate_rows rows = fp4_moe_gate_rows(moe, col);
    int32_t expert = moe->ids[pair];
    float up = replay_product(core, fp4_expert_row(moe, &moe->gate_up, expert, rows.up, x));
    float gate =
        fp4_moe_is_gated(moe)
            ? replay_product(core, fp4_expert_row(moe, &moe->gate_up, expert, rows.gate, x))
            : 0;
    return fp4_activate(moe->activation, fp4_moe_limit(moe), gate, up);
}

float fp4_replay_experts(const fp4_tensor_core *core, const fp4_moe_stage *stage, int64_t row,
                         int64_t col) {
    const fp4_moe *moe = stage->moe;
    if (!stage->hidden)
        return replay_hidden(core, moe, row, col);
    fp4_floats hidden = {FP4_BF16, moe->top, fp4_moe_width(moe), stage->hidden};
    float y = 0;
    for (int64_t slot = 0, pair = row * moe->top; slot < moe->top; slot++, pair++) {
        if (moe->ids[pair] < 0)
            continue;
        fp4_linear product =
            fp4_expert_row(moe, &moe->down, moe->ids[pair], col, fp4_floats_row(hidden, slot));
        y = fmaf(moe->weights[pair], replay_product(core, product), y);
    }
    return y;
}

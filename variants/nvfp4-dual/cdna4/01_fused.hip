// gfx950 has no NVFP4 instruction, so codes are expanded to bf16, which holds a code times its
// scale exactly. A wavefront sums a 16x16 tile of both products from one expansion of A, and gates
// them in its registers. Any shape.
#include "kernels/cdna4/call.hpp"
#include "kernels/gate.h"

using namespace fp4;

// The 32 values of a row that one lane gives to four instructions. Both operands take K in the same
// order, so it need not be the instruction's own.
struct Run {
    Words codes;
    float scales[2];
};

FP4_DEVICE float e4m3_value(uint32_t byte) {
    uint32_t size = byte & 0x7F;
    float value = size < 8 ? float(size) / 512
                           : __builtin_bit_cast(float, size == 0x7F ? ~0U : (size + 960) << 20);
    return byte & 0x80 ? -value : value;
}

// Past the end of K a run is zero.
FP4_DEVICE Run load_run(const Call &call, const fp4_operand &from, int64_t row, int run) {
    if (run >= call.k / 32)
        return {Words{}, {0, 0}};
    int64_t index = row * (call.k / 32) + run;
    uint32_t scales = reinterpret_cast<const uint16_t *>(from.scales)[index];
    return {load_words(from.data + 16 * index), {e4m3_value(scales), e4m3_value(scales >> 8)}};
}

// The hardware's conversion takes only a power of two as its scale, so a product follows it.
template <int BYTE>
FP4_DEVICE uint32_t expand_pair(uint32_t codes, float scale) {
    auto pair = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, 1.0f, BYTE);
    return __builtin_bit_cast(uint32_t, pair[0] * scale) >> 16 |
           (__builtin_bit_cast(uint32_t, pair[1] * scale) & 0xFFFF0000);
}

FP4_DEVICE Words expand(const Run &run, int word) {
    uint32_t codes = run.codes[word];
    float scale = run.scales[word / 2];
    return Words{expand_pair<0>(codes, scale), expand_pair<1>(codes, scale),
                 expand_pair<2>(codes, scale), expand_pair<3>(codes, scale)};
}

FP4_KERNEL multiply(Call call) {
    int token = 16 * int(blockIdx.y) + lane() % 16, batch = int(blockIdx.z);
    int col = 16 * (int(blockIdx.x) * call.waves + wave());
    if (col >= call.n)
        return;
    int64_t a_row = int64_t(batch) * call.m + least(token, call.m - 1);
    int64_t b_row = int64_t(batch) * call.n + col + lane() % 16;
    Sums4 x = {}, y = {};
    for (int first = 0; first < call.k / 32; first += 4) {
        Run a = load_run(call, call.args.a, a_row, first + lane() / 16);
        Run gate = load_run(call, call.args.b[0], b_row, first + lane() / 16);
        Run up = load_run(call, call.args.b[1], b_row, first + lane() / 16);
        FP4_UNROLL
        for (int word = 0; word < 4; word++) {
            Words tokens = expand(a, word);
            x = mfma_16x16x32(expand(gate, word), tokens, x);
            y = mfma_16x16x32(expand(up, word), tokens, y);
        }
    }
    if (call.args.factors) {
        x *= call.args.factors[0];
        y *= call.args.factors[1];
    }
    FP4_UNROLL
    for (int i = 0; i < 4; i++)
        x[i] = fp4_gate(x[i], y[i]);
    store(call, token, col + lane() / 16 * 4, x, batch);
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int waves = config->values[0];
    return plan_tiles(plan, 16, 16 * waves, waves, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return launch_grid(plan, args, FP4_HANDLE(multiply), tile_grid(plan), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/cdna4/01_fused",
    .idea = "expand to bf16 in registers, and gate both products in one kernel",
    .parameters = {FP4_WAVES_PARAMETER},
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};

// One kernel quantizes A into the workspace. In a second, a wavefront sums a 16x16 tile with the
// scaled FP4 instruction, and finds each byte of its operands by the layout's formula. Any shape.
#include "kernels/cdna4/quantize.hpp"

using namespace fp4;

using Bytes = uint8_t __attribute__((vector_size(16)));

FP4_DEVICE uint8_t *token_codes(const Call &call, int64_t token) {
    return static_cast<uint8_t *>(call.args.workspace) + token * (call.k / 2);
}

FP4_DEVICE uint8_t *token_scales(const Call &call, int64_t token) {
    return token_codes(call, call.m) + token * (call.k / 32);
}

FP4_KERNEL quantize_rows(Call call) {
    int token = 16 * int(blockIdx.y) + lane() / 4, block = 4 * int(blockIdx.x) + lane() % 4;
    if (token >= call.m || block >= call.k / 32)
        return;
    Block result = quantize(call, token, block);
    reinterpret_cast<Words *>(token_codes(call, token))[block] = result.codes;
    token_scales(call, token)[block] = uint8_t(result.scale);
}

FP4_DEVICE uint8_t weight_byte(const Call &call, int64_t r, int c) {
    return call.args.b[0].shuffled_data[r / 16 * 8 * call.k + c / 16 * 256 + r % 16 * 16 + c % 16];
}

FP4_DEVICE uint32_t weight_scale(const Call &call, int64_t r, int c) {
    int width = (call.k / 32 + 7) / 8 * 8;
    return call.args.b[0].shuffled_scales[r / 32 * 32 * width + c / 8 * 256 + c % 4 * 64 +
                                          r % 16 * 4 + c / 4 % 2 * 2 + r / 16 % 2];
}

FP4_KERNEL multiply(Call call) {
    int token = 16 * int(blockIdx.y) + lane() % 16;
    int col = 16 * (int(blockIdx.x) * call.waves + wave());
    if (col >= call.n)
        return;
    Sums4 sums = {};
    for (int first = 0; first < call.k / 32; first += 4) {
        int block = first + lane() / 16, row = col + lane() % 16;
        Block a = {Words{}, SCALE_OF_ONE}, b = a;
        if (block < call.k / 32) {
            const uint8_t *codes = token_codes(call, least(token, call.m - 1));
            Bytes a_bytes = {}, b_bytes = {};
            FP4_UNROLL
            for (int i = 0; i < 16; i++) {
                a_bytes[i] = codes[16 * block + i];
                b_bytes[i] = weight_byte(call, row, 16 * block + i);
            }
            a = {Words(a_bytes), token_scales(call, least(token, call.m - 1))[block]};
            b = {Words(b_bytes), weight_scale(call, row, block)};
        }
        sums = mfma_16x16x128(b.codes, b.scale, a.codes, a.scale, sums);
    }
    store(call, token, col + lane() / 16 * 4, sums);
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int waves = config->values[0];
    plan->workspace_bytes = plan->task.shape.m * plan->task.shape.k / 32 * 17;
    return plan_tiles(plan, 16, 16 * waves, waves, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Grid rows = quantizer_grid(plan->task.shape.m, plan->task.shape.k);
    FP4_TRY(launch_grid(plan, args, FP4_HANDLE(quantize_rows), rows, error));
    return launch_grid(plan, args, FP4_HANDLE(multiply), tile_grid(plan), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/01_two_stage",
    .idea = "quantize A, then scaled FP4 instructions with an address for each byte",
    .parameters = {FP4_WAVES_PARAMETER},
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
};

// The shuffled layouts are the instruction's own operand order, so A is quantized into them too. A
// wavefront then loads 1 KiB in a row, 16 bytes a lane, and opsel takes four instructions' scales
// from one word. It sums 32x32 outputs as four 16x16 tiles. Any shape.
#include "kernels/cdna4/two_stage.hpp"

using namespace fp4;

FP4_KERNEL multiply(Call call) {
    int group = strip_group(call), token_group = 2 * int(blockIdx.y);
    if (16 * group >= call.n)
        return;
    Strip upper = {}, lower = {};
    for (int span = 0; span < spans_of(call); span++) {
        Panel weights = load_panel(weights_of(call), group, span);
        Panel tokens = load_panel(tokens_of(call), token_group, span);
        accumulate<0, 0>(upper, weights, tokens.codes[0][0], tokens.scales);
        accumulate<0, 1>(lower, weights, tokens.codes[0][1], tokens.scales);
        accumulate<1, 2>(upper, weights, tokens.codes[1][0], tokens.scales);
        accumulate<1, 3>(lower, weights, tokens.codes[1][1], tokens.scales);
    }
    int token = 16 * token_group + lane() % 16;
    store_strip(call, token, group, upper);
    store_strip(call, token + 16, group, lower);
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int waves = config->values[0];
    plan_first_stage(plan);
    offer(plan, Step::TWO_STAGE);
    return plan_tiles(plan, 32, 32 * waves, waves, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    FP4_TRY(launch_first_stage(plan, args, error));
    return launch_grid(plan, args, FP4_HANDLE(multiply), tile_grid(plan), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/02_shuffle_loads",
    .idea = "load whole shuffle tiles, and select their scales with opsel",
    .parameters = {FP4_WAVES_PARAMETER},
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "01_two_stage",
};

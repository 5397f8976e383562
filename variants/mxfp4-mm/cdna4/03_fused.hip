// One kernel: each wavefront quantizes its 16 tokens inside the loop. That repeats the work for
// every 32 columns, but saves a launch and the trip through memory. Any shape.
#include "kernels/cdna4/shuffled.hpp"

using namespace fp4;

FP4_KERNEL multiply(Call call) {
    int group = strip_group(call), token = 16 * int(blockIdx.y) + lane() % 16;
    if (16 * group < call.n)
        store_strip(call, token, group, multiply_fused(call, token, group, 0, spans_of(call)));
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int waves = config->values[0];
    offer(plan, Step::FUSED);
    return plan_tiles(plan, 16, 32 * waves, waves, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return launch_grid(plan, args, FP4_HANDLE(multiply), tile_grid(plan), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/03_fused",
    .idea = "quantize A inside the loop, with the hardware's conversion",
    .parameters = {FP4_WAVES_PARAMETER},
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "02_shuffle_loads",
    .regime = FP4_SHORT_K,
    .kernel = "kernels/cdna4/shuffled.hpp: multiply_fused",
};

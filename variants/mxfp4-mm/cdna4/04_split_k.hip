// The fused kernel with K split among blocks, for shapes with too few tiles to fill the card. Each
// leaves f32 sums in the workspace, and a second kernel adds them in ascending order. Any shape.
#include "kernels/cdna4/shuffled.hpp"

using namespace fp4;

enum { WAVES, SPLIT };

FP4_DEVICE Sums4 *partial_sums(const Call &call, int64_t part, int token, int col) {
    return static_cast<Sums4 *>(call.args.workspace) + ((part * call.m + token) * call.n + col) / 4;
}

FP4_KERNEL multiply(Call call) {
    int group = strip_group(call), token = 16 * int(blockIdx.y) + lane() % 16;
    if (16 * group >= call.n)
        return;
    int part = int(blockIdx.z), spans = spans_of(call);
    Strip strip = multiply_fused(call, token, group, spans * part / call.split,
                                 spans * (part + 1) / call.split);
    FP4_UNROLL
    for (int i = 0; i < 2; i++)
        if (token < call.m && 16 * (group + i) < call.n)
            *partial_sums(call, part, token, column_in(group + i)) = strip.sums[i];
}

// A wavefront takes 4 tokens by 64 columns.
FP4_KERNEL add_parts(Call call) {
    int token = 16 * int(blockIdx.y) + int(threadIdx.x) / 16;
    int col = 64 * int(blockIdx.x) + lane() % 16 * 4;
    if (token >= call.m || col >= call.n)
        return;
    Sums4 total = {};
    for (int part = 0; part < call.split; part++)
        total += *partial_sums(call, part, token, col);
    store(call, token, col, total);
}

// Enough parts for a wavefront on each SIMD of the card, with two spans or more to a part.
static int split_for(const fp4_plan *plan) {
    const fp4_shape &shape = plan->task.shape;
    int64_t strips = fp4_divide_up(shape.m, 16) * fp4_divide_up(shape.n, 32);
    int64_t most = fp4_min(4 * plan->device->units / strips, shape.k / 512);
    const fp4_parameter &split = plan->variant->parameters[SPLIT];
    int index = split.count - 1;
    while (index > 0 && split.choices[index] > most)
        index--;
    return split.choices[index];
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    int *values = config->values;
    if (values[SPLIT] == FP4_BY_SHAPE)
        values[SPLIT] = split_for(plan);
    FP4_TRY(plan_tiles(plan, 16, 32 * values[WAVES], values[WAVES], error));
    plan->details[DETAIL_SPLIT] = values[SPLIT];
    plan->workspace_bytes = plan->task.shape.m * plan->task.shape.n * values[SPLIT] * 4;
    offer(plan, Step::SPLIT_K);
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Grid tiles = tile_grid(plan);
    FP4_TRY(launch_grid(plan, args, FP4_HANDLE(multiply), tiles, error));
    Grid outputs = {fp4_divide_up(plan->task.shape.n, 64), tiles.y, 1, 4, 0};
    return launch_grid(plan, args, FP4_HANDLE(add_parts), outputs, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/04_split_k",
    .idea = "split K among blocks, and add their f32 sums in a fixed order",
    .parameters = {FP4_WAVES_PARAMETER,
                   {"split", "blocks that share K", FP4_BY_SHAPE, 6, {2, 4, 7, 8, 14, 28}}},
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "03_fused",
    .regime = FP4_LONG_K,
    .kernel = "kernels/cdna4/shuffled.hpp: multiply_fused",
};

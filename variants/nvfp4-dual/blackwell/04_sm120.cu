// For the RTX 50 cards: the same stages, multiplied by block-scaled mma.sync, with both products in
// registers. sm_120a; any shape.
// Built for sm_120a.
#include "kernels/blackwell/warp_tiles.cuh"

using namespace fp4::blackwell;

using Stage = WarpStage<FP4_NVFP4, 2>;
FP4_KERNEL(multiply, WARP_TILES_THREADS, Call, multiply_in_warps<Stage>);

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return queue_tiles<Stage>(multiply, plan, nvfp4_operands(args), output_of(plan, args),
                              args->stream, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/blackwell/04_sm120",
    .idea = "RTX 50: block-scaled mma.sync behind TMA stages, gated in registers",
    .plan = plan_warp_tiles<Stage>,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "03_pipelined",
    .kernel = "kernels/blackwell/warp_tiles.cuh: multiply_in_warps",
};

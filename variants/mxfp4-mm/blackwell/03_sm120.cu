// For the RTX 50 cards: the two stages of step 1, with block-scaled mma.sync in the second.
// sm_120a; any shape.
// Built for sm_120a.
#include "kernels/blackwell/pack.cuh"
#include "kernels/blackwell/warp_tiles.cuh"

using namespace fp4::blackwell;

using Stage = WarpStage<FP4_MXFP4, 1>;
FP4_KERNEL(pack, PACK_THREADS, PackCall, pack_operands);
FP4_KERNEL(multiply, WARP_TILES_THREADS, Call, multiply_in_warps<Stage>);

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    plan->workspace_bytes = Packed(plan->task.shape).end;
    return plan_warp_tiles<Stage>(plan, config, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Operands operands;
    FP4_TRY(queue_pack(pack, plan, args, &operands, error));
    return queue_tiles<Stage>(multiply, plan, operands, output_of(plan, args), args->stream, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/blackwell/03_sm120",
    .idea = "RTX 50: quantize A, then block-scaled mma.sync behind TMA stages",
    .plan = plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .builds_on = "01_two_stage",
    .kernel = "kernels/blackwell/warp_tiles.cuh: multiply_in_warps",
};
